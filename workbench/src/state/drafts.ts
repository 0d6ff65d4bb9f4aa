import type { Image } from "@protocol";
import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";

export interface LineComment {
  path: string;
  /** In the old file for a removed line, and otherwise in the new one. */
  line: number;
  removed: boolean;
  code: string;
  text: string;
}

/** What the user has written for a session and not yet sent. */
export interface Draft {
  text: string;
  images: Image[];
  comments: LineComment[];
}

type Drafts = Record<string, Draft>;

const BLANK: Draft = { text: "", images: [], comments: [] };
/** Browsers give a tab about 5 MB, so images and longer texts do not survive a reload. */
const STORED_CHARS = 200_000;

const useDrafts = create<Drafts>()(
  persist((): Drafts => ({}), {
    name: "drafts",
    version: 1,
    storage: createJSONStorage(() => sessionStorage),
    partialize: (drafts) =>
      Object.fromEntries(
        Object.entries(drafts)
          .filter(([, draft]) => draft.text.length <= STORED_CHARS)
          .map(([id, draft]) => [id, { ...draft, images: [] }]),
      ),
  }),
);

export function useDraft<K extends keyof Draft>(sessionId: string | null, part: K): Draft[K] {
  return useDrafts((drafts) => (drafts[sessionId ?? ""] ?? BLANK)[part]);
}

export function editDraft(sessionId: string | null, change: (draft: Draft) => Partial<Draft>): void {
  const key = sessionId ?? "";
  const draft = useDrafts.getState()[key] ?? BLANK;
  useDrafts.setState({ [key]: { ...draft, ...change(draft) } });
}

/** Hands a prompt back to the composer, ahead of anything typed since. */
export function giveBack(sessionId: string | null, text: string, images: Image[] = []): void {
  editDraft(sessionId, (draft) => ({
    text: [text, draft.text].filter(Boolean).join("\n\n"),
    images: [...images, ...draft.images],
  }));
}
