import type { Sandbox, SessionInfo } from "@protocol";
import { Search, Settings, ShieldCheck, ShieldOff, SquarePen } from "lucide-react";
import { useDeferredValue, useMemo, useState, type KeyboardEvent } from "react";
import { VList } from "virtua";
import { useStrings } from "../i18n";
import { useQuery } from "../rpc/useQuery";
import { composing, focusOn, KEYS, newTask } from "../shortcuts";
import { useSessions } from "../state/sessions";
import { selectSession, showDialog } from "../state/ui";
import { IconButton } from "../ui/controls";
import { useNow } from "../ui/useNow";
import { SessionRow } from "./SessionRow";
import "./sidebar.css";

const MINUTE_MS = 60_000;
const MOST_TEXT_HITS = 100;

interface Match {
  session: SessionInfo;
  snippet?: string;
}

/** Titles and folders match at once; the engine adds the sessions whose text matches. */
function useMatches(query: string): Match[] {
  const sessions = useSessions((store) => store.sessions);
  const hits = useQuery("session.search", query ? { query, limit: MOST_TEXT_HITS } : null).latest?.hits;
  return useMemo(() => {
    if (!query) return sessions.map((session) => ({ session }));
    const snippets = new Map(hits?.map((hit) => [hit.session.session_id, hit.snippet]));
    return sessions.flatMap((session): Match[] => {
      if (`${session.title}\n${session.workspace}`.toLowerCase().includes(query.toLowerCase()))
        return [{ session }];
      const snippet = snippets.get(session.session_id);
      return snippet === undefined ? [] : [{ session, snippet }];
    });
  }, [sessions, hits, query]);
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>("#search, .session-link")];
  const at = stops.indexOf(event.target as HTMLElement);
  if (!step || at < 0 || event.nativeEvent.isComposing) return;
  event.preventDefault();
  stops[at + step]?.focus();
}

export function Sidebar({ status }: { status?: { model: string | null; sandbox: Sandbox } }) {
  const t = useStrings();
  const [typed, setTyped] = useState("");
  const query = useDeferredValue(typed.trim());
  const matches = useMatches(query);
  const now = useNow(MINUTE_MS);
  const unconfined = status && ["off", "unavailable"].includes(status.sandbox.name);

  return (
    <nav className="sidebar" aria-label={t.sidebar.sessions} onKeyDown={moveFocus}>
      <div className="brand">
        <img src="/icon.svg" alt="" /> belay
      </div>
      <button type="button" className="sidebar-action" onClick={newTask}>
        <SquarePen /> <span className="grow">{t.keys.newTask}</span> <kbd aria-hidden>{KEYS.newTask}</kbd>
      </button>
      <label className="sidebar-action">
        <Search />
        <input
          id="search"
          type="search"
          autoComplete="off"
          aria-label={t.keys.search}
          placeholder={t.keys.search}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || composing(event.nativeEvent) || !matches[0]) return;
            event.preventDefault();
            event.currentTarget.blur();
            selectSession(matches[0].session.session_id);
            focusOn("composer");
          }}
        />
        {!typed && <kbd aria-hidden>{KEYS.search}</kbd>}
      </label>
      <h2>{t.sidebar.sessions}</h2>
      {matches.length === 0 && <p className="sidebar-note">{query ? t.sidebar.noMatch : t.sidebar.none}</p>}
      <VList className="session-list" data={matches} itemSize={50}>
        {(match) => <SessionRow key={match.session.session_id} {...match} now={now} />}
      </VList>
      <div className="sidebar-foot">
        <div className="grow">
          <p className="clip">{status && (status.model ?? t.sidebar.noModel)}</p>
          {status && (
            <small className={unconfined ? "amber" : ""} title={status.sandbox.description}>
              {unconfined ? <ShieldOff /> : <ShieldCheck />} {t.sidebar.sandbox(status.sandbox.name)}
            </small>
          )}
        </div>
        <IconButton
          icon={Settings}
          label={t.keys.settings}
          keys={KEYS.settings}
          onClick={() => showDialog({ kind: "settings" })}
        />
      </div>
    </nav>
  );
}
