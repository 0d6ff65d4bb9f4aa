import type { Item } from "@protocol";
import { standing } from "../state/timeline";
import { splitPages } from "./blocks";

/** A row of the chat's virtual list. A long reply has one for each page of its text. */
export type ChatRow = { key: string } & (
  | { kind: "item"; item: Item }
  | { kind: "reply" | "page"; text: string; streaming: boolean }
  | { kind: "thinking" | "activity" }
);

const cache = new WeakMap<Item, ChatRow[]>();

function rowsOf(item: Item): ChatRow[] {
  // The plan tool's own row would only repeat the plan that follows it.
  if (item.kind === "tool" && item.tool === "plan" && item.result?.status === "ok") return [];
  const key = String(item.seq);
  if (item.kind !== "assistant") return [{ key, kind: "item", item }];
  return [...(item.thinking ? [{ key, kind: "item", item } as const] : []), ...pages(key, item.text, false)];
}

function pages(key: string, text: string, streaming: boolean): ChatRow[] {
  if (!text) return [];
  const all = splitPages(text);
  const kind = all.length > 1 ? "page" : "reply";
  return all.map((text, at) => ({
    key: `${key}.${at}`,
    kind,
    text,
    streaming: streaming && at === all.length - 1,
  }));
}

export function loggedRows(items: Item[]): ChatRow[] {
  return standing(items).flatMap((item) => {
    if (!cache.has(item)) cache.set(item, rowsOf(item));
    return cache.get(item)!;
  });
}

/** The reply in progress, and what the session is busy with. */
export function liveRows(thinks: boolean, text: string): ChatRow[] {
  return [
    ...(thinks ? [{ key: "thinking", kind: "thinking" } as const] : []),
    ...pages("live", text, true),
    { key: "activity", kind: "activity" },
  ];
}
