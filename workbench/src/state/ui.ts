import type { SessionInfo, SessionOptions } from "@protocol";
import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";
import { messageOf } from "../rpc/client";

export interface RewindRequest {
  /** By default, the last turn. */
  turnId?: number;
  /** Take back one file alone: its path, and its old one if it was renamed. */
  only?: string[];
  fork?: boolean;
}

export type OpenDialog =
  | { kind: "settings" }
  | { kind: "folder" }
  | { kind: "delete"; session: SessionInfo }
  | ({ kind: "rewind" } & RewindRequest);

interface Ui {
  /** Null on the screen for a new task. */
  sessionId: string | null;
  dialog: OpenDialog | null;
  toast: { text: string; error: boolean } | null;
  /** What the next session is created with. */
  worktree: boolean;
  options: SessionOptions;
  /** By session, the `!` command that the user waits for. */
  shells: Record<string, string | undefined>;
  /** Folders that the user chose to use without trusting them. */
  leftUntrusted: string[];
}

export const useUi = create<Ui>()(
  persist(
    (): Ui => ({
      sessionId: null,
      dialog: null,
      toast: null,
      worktree: false,
      options: {},
      shells: {},
      leftUntrusted: [],
    }),
    {
      name: "ui",
      version: 1,
      storage: createJSONStorage(() => sessionStorage),
      partialize: ({ sessionId, leftUntrusted }) => ({ sessionId, leftUntrusted }),
    },
  ),
);

export function selectSession(sessionId: string | null): void {
  useUi.setState({ sessionId });
}

export function showDialog(dialog: OpenDialog | null): void {
  useUi.setState({ dialog });
}

export function inform(text: string): void {
  useUi.setState({ toast: { text, error: false } });
}

export function complain(error: unknown): void {
  useUi.setState({ toast: { text: messageOf(error), error: true } });
}

export function dismissToast(): void {
  useUi.setState({ toast: null });
}

/** Lets an action run on from an event handler. A failure is shown, never dropped. */
export function attempt(action: Promise<unknown>): void {
  action.catch(complain);
}
