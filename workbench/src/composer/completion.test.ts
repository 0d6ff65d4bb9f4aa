import { expect, test } from "vitest";
import { complete, triggerAt } from "./completion";

test.each([
  ["/com", "command"],
  ["see @src/ma", "file"],
  ["see /com", undefined],
  ["/usr/bin", undefined],
  ["me@example.com", undefined],
  ["@done ", undefined],
])("%j completes as %s", (text, kind) => {
  expect(triggerAt(text, text.length)?.kind).toBe(kind);
});

test("a choice replaces the whole word under the caret, quoted if it has a space", () => {
  const text = "see @mynot please";
  expect(complete(text, triggerAt(text, 7)!, "my notes.txt")).toEqual({
    text: 'see @"my notes.txt" please',
    caret: 20,
  });
});
