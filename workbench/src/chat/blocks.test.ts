import { expect, test } from "vitest";
import { splitBlocks } from "./blocks";

test("a stream is cut between paragraphs, and never inside a fence or a list", () => {
  const blocks = ["Intro\n\n1. one\n\n   more\n\n2. two\n", "````md\n```\n\ninside\n```\n````\n", "End"];
  expect(splitBlocks(blocks.join("\n"))).toEqual(blocks);
});
