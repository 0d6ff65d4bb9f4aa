import { expect, test } from "vitest";
import { patchLines } from "./lines";

const HEAD = "diff --git a/f b/f\n--- a/f\n+++ b/f\n";

test("removed lines are numbered in the old file, and the others in the new one", () => {
  expect(
    patchLines(`${HEAD}@@ -4,2 +9,2 @@\n same\n--- a comment\n+new\n\\ No newline at end of file\n`),
  ).toEqual([
    { kind: "context", text: "same", number: 9 },
    { kind: "removed", text: "-- a comment", number: 5 },
    { kind: "added", text: "new", number: 10 },
    { kind: "note", text: "No newline at end of file" },
  ]);
});

test("a file with CRLF endings reads as a clean one", () => {
  expect(patchLines(`${HEAD}@@ -1 +1 @@\n-a\r\n+b\r\n`)).toEqual(patchLines(`${HEAD}@@ -1 +1 @@\n-a\n+b\n`));
});

test("a patch that was cut short hides nothing", () => {
  expect(patchLines(`${HEAD}@@ -1,9 +1,9 @@\n-a\n+b`).map((line) => line.text)).toContain("+b");
});

test("a rename shows only what its title does not say", () => {
  const patch =
    "diff --git a/f b/g\nold mode 100644\nnew mode 100755\nsimilarity index 100%\nrename from f\nrename to g\n";
  expect(patchLines(patch).map((line) => line.text)).toEqual(["old mode 100644", "new mode 100755"]);
});
