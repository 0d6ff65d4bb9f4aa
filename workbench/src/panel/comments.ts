import type { PatchLine } from "../code/lines";
import { opening } from "../format";
import type { LineComment } from "../state/drafts";

export type Anchor = Omit<LineComment, "text">;

export function anchorOf(path: string, line: PatchLine): Anchor {
  return { path, line: line.number ?? 0, removed: line.kind === "removed", code: opening(line.text) };
}

export function sameAnchor(a: Anchor, b: Anchor): boolean {
  return a.line === b.line && a.path === b.path && a.removed === b.removed && a.code === b.code;
}

/** Each comment quotes its line, so it still makes sense after the numbers have moved. */
export function commentsPrompt(heading: string, comments: LineComment[]): string {
  const parts = comments.map(
    ({ path, line, removed, code, text }) =>
      `${path}:${line}${removed ? " (removed)" : ""}\n> ${code.trim()}\n${text.trim()}`,
  );
  return [heading, ...parts].join("\n\n");
}
