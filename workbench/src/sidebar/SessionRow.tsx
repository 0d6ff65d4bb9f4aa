import type { SessionInfo } from "@protocol";
import { Trash2 } from "lucide-react";
import { memo, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { baseName } from "../format";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { composing } from "../shortcuts";
import { useSessions } from "../state/sessions";
import { attempt, selectSession, showDialog, useUi } from "../state/ui";
import { IconButton, Spinner } from "../ui/controls";

const STATUS_COLOURS = {
  idle: "",
  running: "",
  needs_approval: "amber",
  needs_recovery: "red",
  damaged: "red",
};

interface Props {
  session: SessionInfo;
  snippet?: string;
  now: number;
}

export const SessionRow = memo(function SessionRow({ session, snippet, now }: Props) {
  const t = useStrings();
  const { session_id, status, title } = session;
  const selected = useUi((ui) => ui.sessionId === session_id);
  const unseen = useSessions((store) => store.unseen.includes(session_id));
  const [renaming, setRenaming] = useState(false);
  const link = useRef<HTMLButtonElement>(null);
  const askToDelete = () => showDialog({ kind: "delete", session });

  function finishRenaming(typed: string) {
    setRenaming(false);
    const next = typed.trim();
    if (next && next !== title) attempt(rpc.call("session.rename", { session_id, title: next }));
  }

  if (renaming) {
    return (
      <div className="session-row">
        <input
          autoFocus
          aria-label={t.sidebar.rename}
          defaultValue={title}
          onFocus={(event) => event.target.select()}
          onBlur={(event) => finishRenaming(event.target.value)}
          onKeyDown={(event) => {
            if (composing(event.nativeEvent) || !["Enter", "Escape"].includes(event.key)) return;
            event.preventDefault();
            const input = event.currentTarget;
            if (event.key === "Escape") input.value = title;
            flushSync(() => input.blur());
            queueMicrotask(() => link.current?.focus());
          }}
        />
      </div>
    );
  }
  return (
    <div className="session-row">
      <button
        ref={link}
        type="button"
        className="session-link"
        aria-current={selected}
        onClick={() => selectSession(session_id)}
        onDoubleClick={() => setRenaming(true)}
        onKeyDown={(event) => {
          if (event.key === "F2") setRenaming(true);
          if (event.key === "Delete") askToDelete();
        }}
      >
        <span className="clip">{title || t.sidebar.untitled}</span>
        <span className="session-mark">
          {status === "running" ? (
            <Spinner />
          ) : status !== "idle" || unseen ? (
            <span className={`dot ${STATUS_COLOURS[status] || "blue"}`} />
          ) : (
            t.sidebar.age(Math.max(0, Math.floor((now - session.updated_at) / 60_000)))
          )}
        </span>
        <small className="clip">
          {status !== "idle" && <span className={STATUS_COLOURS[status]}>{t.status[status]} · </span>}
          {status === "idle" && unseen && <span className="blue">{t.sidebar.finished} · </span>}
          {snippet ?? baseName(session.workspace)}
        </small>
      </button>
      <IconButton icon={Trash2} label={t.sidebar.delete} tabIndex={-1} onClick={askToDelete} />
    </div>
  );
});
