import { expect, test } from "vitest";
import { splitBlocks, tooCostlyToParse } from "./blocks";

test("a stream is cut between paragraphs, and never inside a fence or a list", () => {
  const blocks = ["Intro\n\n1. one\n\n   more\n\n2. two\n", "````md\n```\n\ninside\n```\n````\n", "End"];
  expect(splitBlocks(blocks.join("\n"))).toEqual(blocks);
});

test("runaway marks and nesting are refused, and long ordinary Markdown is not", () => {
  for (const mark of ["*a ", "[", "> ", "- "]) expect(tooCostlyToParse(mark.repeat(2000))).toBe(true);
  const code = "```py\n" + "a_b[0] * 2\n".repeat(2000);
  for (const text of ["- **a**\n".repeat(2000), "| *a* |\n".repeat(2000), code, `${code}\`\`\`\nDone.`]) {
    expect(tooCostlyToParse(text)).toBe(false);
  }
});
