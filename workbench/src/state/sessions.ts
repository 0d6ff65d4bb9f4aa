import type { SessionInfo } from "@protocol";
import { create } from "zustand";
import { host } from "../host";
import { strings } from "../i18n";
import { rpc } from "../rpc/client";
import { forgetDraft } from "./drafts";
import { usePrefs } from "./prefs";
import { selectSession, useUi } from "./ui";

interface Sessions {
  /** Newest first. */
  sessions: SessionInfo[];
  /** Those that finished while another one was on screen. */
  unseen: string[];
}

/** Enough to fill the sidebar while the rest loads. */
const FIRST_PAGE = 100;
const FRAME_MS = 16;

export const useSessions = create<Sessions>(() => ({ sessions: [], unseen: [] }));

/** By id. Null is a deletion. */
type Known = Map<string, SessionInfo | null>;

let known: Known = new Map();
/** For each listing under way, the news that overtook it. */
const listings = new Set<Known>();
let publishing: ReturnType<typeof setTimeout> | undefined;

function publish(): void {
  publishing = undefined;
  const sessions = [...known.values()].filter((session) => session !== null);
  useSessions.setState({ sessions: sessions.sort((a, b) => b.updated_at - a.updated_at) });
}

async function list(limit?: number): Promise<void> {
  const news: Known = new Map();
  listings.add(news);
  const { sessions } = await rpc.call("session.list", { limit }).finally(() => listings.delete(news));
  known = new Map([...sessions.map((session) => [session.session_id, session] as const), ...news]);
  publish();
}

export async function loadSessions(): Promise<void> {
  if (known.size === 0) await list(FIRST_PAGE);
  await list();
}

function record(id: string, session: SessionInfo | null): void {
  for (const news of [known, ...listings]) news.set(id, session);
  publishing ??= setTimeout(publish, FRAME_MS);
}

export function sessionChanged(session: SessionInfo): void {
  if (session.parent_id) return;
  const id = session.session_id;
  const { status: before, title } = known.get(id) ?? {};
  // Running sessions would otherwise swap places under the pointer at every step.
  if (before === "running" && session.status === "running" && title === session.title) return;
  record(id, session);

  const finished = before === "running" && session.status === "idle";
  const asks = before !== "needs_approval" && session.status === "needs_approval";
  if (finished && useUi.getState().sessionId !== id) {
    useSessions.setState(({ unseen }) => ({ unseen: [...unseen, id] }));
  }
  if ((finished || asks) && usePrefs.getState().notifications && !document.hasFocus()) {
    host.notify(asks ? strings().status.needs_approval : strings().sidebar.finished, session.title);
  }
}

export function sessionDeleted(id: string): void {
  record(id, null);
  forgetDraft(id);
  if (useUi.getState().sessionId === id) selectSession(null);
}

export function markSeen(id: string | null): void {
  useSessions.setState(({ unseen }) => ({ unseen: unseen.filter((other) => other !== id) }));
}
