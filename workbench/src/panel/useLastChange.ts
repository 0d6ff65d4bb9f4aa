import type { Item } from "@protocol";
import { useView } from "../state/view";

const READERS = ["read", "search", "plan", "skill", "web_fetch", "web_search"];

function mayHaveChangedFiles(item: Item): boolean {
  if (item.kind === "tool") return item.result !== null && !READERS.includes(item.tool);
  return ["user", "turn_end", "rewind", "shell"].includes(item.kind);
}

/** Changes whenever the session's turns or files may have. */
export function useLastChange(): number | undefined {
  return useView((view) => view.timeline?.items.findLast(mayHaveChangedFiles)?.seq);
}
