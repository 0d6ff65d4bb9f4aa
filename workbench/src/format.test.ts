import { expect, test } from "vitest";
import { formatCost, formatDuration, revealHidden } from "./format";

test("characters that could disguise a command are spelled out", () => {
  expect(revealHidden("ls\u202e\r\u200b 好\n\tx")).toBe("ls⟨U+202E⟩⟨U+000D⟩⟨U+200B⟩ 好\n\tx");
  expect(revealHidden("a\u3164\u{e0100}")).toBe("a⟨U+3164⟩⟨U+E0100⟩");
});

test("durations carry over at their boundaries", () => {
  expect([999, 1000, 9990, 59_700, 3_600_000].map(formatDuration)).toEqual([
    "999ms",
    "1.0s",
    "10s",
    "1m 0s",
    "1h 0m",
  ]);
});

test("a cost under a cent keeps its digits", () => {
  expect([0, 0.0042, 1.5].map(formatCost)).toEqual(["$0.00", "$0.0042", "$1.50"]);
});
