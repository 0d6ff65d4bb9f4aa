import type { SessionInfo } from "@protocol";
import { create } from "zustand";
import { host } from "../host";
import { strings } from "../i18n";
import { rpc } from "../rpc/client";
import { usePrefs } from "./prefs";
import { selectSession, useUi } from "./ui";

interface Sessions {
  /** Newest first. */
  sessions: SessionInfo[];
  /** Those that finished while another one was on screen. */
  unseen: string[];
}

const PAGE = 500;

export const useSessions = create<Sessions>(() => ({ sessions: [], unseen: [] }));

/** For each listing under way, the news that overtook it. Null is a deletion. */
const listings = new Set<Map<string, SessionInfo | null>>();

function publish(sessions: SessionInfo[], news: Iterable<[string, SessionInfo | null]>): void {
  const byId = new Map([...sessions.map((session) => [session.session_id, session] as const), ...news]);
  const kept = [...byId.values()].filter((session) => session !== null);
  useSessions.setState({ sessions: kept.sort((a, b) => b.updated_at - a.updated_at) });
}

export async function loadSessions(): Promise<void> {
  const news = new Map<string, SessionInfo | null>();
  listings.add(news);
  try {
    const all: SessionInfo[] = [];
    for (let more = true; more;) {
      const { sessions } = await rpc.call("session.list", { limit: PAGE, offset: all.length });
      all.push(...sessions);
      more = sessions.length === PAGE;
      if (!more || useSessions.getState().sessions.length === 0) publish(all, news);
    }
  } finally {
    listings.delete(news);
  }
}

function record(id: string, session: SessionInfo | null): void {
  for (const news of listings) news.set(id, session);
  publish(useSessions.getState().sessions, [[id, session]]);
}

export function sessionChanged(session: SessionInfo): void {
  if (session.parent_id) return;
  const id = session.session_id;
  const before = useSessions.getState().sessions.find((known) => known.session_id === id)?.status;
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
  if (useUi.getState().sessionId === id) selectSession(null);
}

export function markSeen(id: string | null): void {
  useSessions.setState(({ unseen }) => ({ unseen: unseen.filter((other) => other !== id) }));
}
