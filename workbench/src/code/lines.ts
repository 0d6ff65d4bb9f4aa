import { parsePatch, type StructuredPatchHunk } from "diff";

export interface PatchLine {
  kind: "context" | "added" | "removed" | "hunk" | "note";
  text: string;
  /** In the old file for a removed line, and otherwise in the new one. */
  number?: number;
}

const REPEATS_THE_TITLE =
  /^(diff --git|index|similarity index|rename from|rename to|(new|deleted) file mode) /;

function hunksOf(patch: string): StructuredPatchHunk[] {
  try {
    return parsePatch(patch).flatMap((file) => file.hunks);
  } catch {
    return [];
  }
}

/** A patch that does not parse, such as a preview cut short, is shown as text, so no change is hidden. */
export function patchLines(patch: string): PatchLine[] {
  const hunks = hunksOf(patch);
  if (hunks.length === 0) {
    const lines = patch.trimEnd().split("\n");
    return lines.filter((text) => !REPEATS_THE_TITLE.test(text)).map((text) => ({ kind: "note", text }));
  }

  return hunks.flatMap((hunk, index) => {
    let { oldStart: before, newStart: after } = hunk;
    const lines = hunk.lines.map((line): PatchLine => {
      const text = line.slice(1).replace(/\r$/, "");
      if (line.startsWith("+")) return { kind: "added", text, number: after++ };
      if (line.startsWith("-")) return { kind: "removed", text, number: before++ };
      if (line.startsWith("\\")) return { kind: "note", text: text.trim() };
      before++;
      return { kind: "context", text, number: after++ };
    });
    const gap: PatchLine[] = index > 0 ? [{ kind: "hunk", text: "⋯" }] : [];
    return gap.concat(lines);
  });
}
