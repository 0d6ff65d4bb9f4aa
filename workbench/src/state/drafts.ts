import type { Image } from "@protocol";
import { create } from "zustand";

export interface LineComment {
  path: string;
  /** In the old file for a removed line, and otherwise in the new one. */
  line: number;
  removed: boolean;
  code: string;
  text: string;
}

/** What the composer holds. */
export interface Message {
  text: string;
  /** Texts too long to edit, which follow `text` in the prompt. */
  pastes: string[];
  images: Image[];
}

/** What the user has written for a session and not yet sent. */
interface Draft extends Message {
  comments: LineComment[];
}

/** A text area lays all of its text out again at every key. */
export const EDITABLE_CHARS = 50_000;
const BLANK: Draft = { text: "", pastes: [], images: [], comments: [] };
const PARTS = Object.keys(BLANK) as (keyof Draft)[];
/** Browsers give an address about 5 MB. */
const STORED_CHARS = 1_000_000;
const KEY_PREFIX = "draft/v1/";

/** Each part has its own key, so that typing never rewrites an image, or another tab's draft. */
const useDrafts = create<Record<string, unknown>>(() => ({}));
const keyOf = (sessionId: string | null, part: keyof Draft) => `${KEY_PREFIX}${sessionId ?? "new"}/${part}`;
const unstored = new Set<string>();

function store(key: string, value: Draft[keyof Draft]): void {
  localStorage.removeItem(key);
  unstored.delete(key);
  if (value.length === 0) return;
  const json = JSON.stringify(value);
  try {
    if (json.length <= STORED_CHARS) return localStorage.setItem(key, json);
  } catch {
    // The storage is full.
  }
  unstored.add(key);
}

function adopt(key: string | null): void {
  if (key?.startsWith(KEY_PREFIX))
    useDrafts.setState({ [key]: JSON.parse(localStorage.getItem(key) ?? "null") as unknown });
}

/** Brings back stored drafts, follows other tabs, and asks before the page leaves with one that it could not store. */
export function keepDrafts(): void {
  Object.keys(localStorage).forEach(adopt);
  addEventListener("storage", ({ key }) => adopt(key));
  addEventListener("beforeunload", (event) => unstored.size > 0 && event.preventDefault());
}

export function useDraft<K extends keyof Draft>(sessionId: string | null, part: K): Draft[K] {
  return useDrafts((drafts) => (drafts[keyOf(sessionId, part)] ?? BLANK[part]) as Draft[K]);
}

function draftOf(sessionId: string | null): Draft {
  const parts = PARTS.map((part) => [part, useDrafts.getState()[keyOf(sessionId, part)] ?? BLANK[part]]);
  return Object.fromEntries(parts) as Draft;
}

export function editDraft(sessionId: string | null, change: (draft: Draft) => Partial<Draft>): void {
  for (const [part, value] of Object.entries(change(draftOf(sessionId)))) {
    const key = keyOf(sessionId, part as keyof Draft);
    useDrafts.setState({ [key]: value });
    store(key, value);
  }
}

export function forgetDraft(sessionId: string): void {
  editDraft(sessionId, () => BLANK);
}

/** Empties the composer. */
export function takeMessage(sessionId: string | null): Message {
  const { text, pastes, images } = draftOf(sessionId);
  editDraft(sessionId, () => ({ text: "", pastes: [], images: [] }));
  return { text, pastes, images };
}

export function paragraphs(...texts: string[]): string {
  return texts.filter(Boolean).join("\n\n");
}

/** Hands a message back to the composer, ahead of anything typed since. */
export function giveBack(
  sessionId: string | null,
  { text = "", pastes = [], images = [] }: Partial<Message>,
): void {
  // Of a prompt that had a paste, the first paragraph is most likely what was typed.
  const typed = text.length > EDITABLE_CHARS ? text.slice(0, text.indexOf("\n\n") + 1).trimEnd() : text;
  const editable = typed.length > EDITABLE_CHARS ? "" : typed;
  const rest = text.slice(editable.length).replace(/^\n\n/, "");
  editDraft(sessionId, (draft) => ({
    text: paragraphs(editable, draft.text),
    pastes: [rest, ...pastes, ...draft.pastes].filter(Boolean),
    images: [...images, ...draft.images],
  }));
}
