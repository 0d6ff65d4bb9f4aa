import { expect, test } from "vitest";
import { soleCodeBlock, splitBlocks, splitPages, tooCostlyToParse } from "./blocks";

test("a stream is cut between paragraphs, and never inside a fence or a list", () => {
  const blocks = ["Intro\n\n1. one\n\n   more\n\n2. two\n", "````md\n```\n\ninside\n```\n````\n", "End"];
  expect(splitBlocks(blocks.join("\n"))).toEqual(blocks);
});

test.each([
  ["paragraphs", "**Bold** words.\n\n"],
  ["a list", "1. an item\n   - inside\n"],
  ["CRLF", "Some words.\r\n\r\n"],
  ["code blocks", "Try:\n```sh\nls\n\nls\n```\n"],
])("a long reply of %s is cut into pages that can be parsed, and nothing is lost", (_, part) => {
  const text = part.repeat(5000);
  const pages = splitPages(text);
  expect(pages.join("\n")).toBe(text);
  expect(pages.filter(tooCostlyToParse)).toEqual([]);
});

test("each page of a long table has its head, and each row is on one page", () => {
  const head = "| n | text |\n| - | :-: |\n";
  const rows = Array.from({ length: 5000 }, (_, n) => `| ${n} | - |`).join("\n");
  const pages = splitPages(head + rows);
  expect(pages.length).toBeGreaterThan(1);
  expect(pages.filter((page) => !page.startsWith(head))).toEqual([]);
  expect(pages.map((page) => page.slice(head.length)).join("\n")).toBe(rows);
});

test("a long code block stays whole, open or closed", () => {
  const code = "let a = 1;\n\n```\n".repeat(5000) + "done";
  for (const end of ["", "\n````", "\n````\n\nAfter."]) {
    const pages = splitPages(`Before.\n\`\`\`\`ts title\n${code}${end}`);
    expect(soleCodeBlock(pages[1]!)).toEqual({ code, language: "ts" });
  }
  expect(soleCodeBlock("```\na\n```\nAfter.")).toBeUndefined();
  expect(soleCodeBlock("```inline``` words\n")).toBeUndefined();
});

test("runaway marks and nesting are refused, and long ordinary Markdown is not", () => {
  for (const mark of ["*a ", "[", "> ", "- "]) expect(tooCostlyToParse(mark.repeat(2000))).toBe(true);
  const code = "```py\n" + "a_b[0] * 2\n".repeat(1500);
  for (const text of ["- **a**\n".repeat(2000), "| *a* |\n".repeat(2000), code, `${code}\`\`\`\nDone.`]) {
    expect(tooCostlyToParse(text)).toBe(false);
  }
});
