import { expect, test } from "vitest";
import { chunksOf } from "./LongText";

test("chunks add up to their text, and end with a line or a whole character", () => {
  const lines = "a line\n".repeat(5000);
  expect(chunksOf(lines).filter((chunk) => !chunk.endsWith("\n"))).toEqual([]);
  for (const text of [lines, "🍐".repeat(9000), `a${"🍐".repeat(9000)}`]) {
    const chunks = chunksOf(text);
    expect(chunks.length).toBeGreaterThan(1);
    expect(chunks.join("")).toBe(text);
    expect(chunks.filter((chunk) => /\p{Surrogate}/u.test(chunk))).toEqual([]);
  }
});
