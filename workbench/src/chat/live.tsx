import { Brain, Hand } from "lucide-react";
import { useState } from "react";
import { formatDuration } from "../format";
import { useStrings } from "../i18n";
import { useConnection } from "../state/connection";
import { useUi } from "../state/ui";
import { useView } from "../state/view";
import { Spinner } from "../ui/controls";
import { Fold } from "./Fold";
import { Markdown } from "./Markdown";

interface ThinkingProps {
  text: string;
  streaming?: boolean;
  open: boolean;
  onToggle: () => void;
}

export function Thinking({ text, streaming, open, onToggle }: ThinkingProps) {
  const t = useStrings().chat;
  const summary = (
    <>
      <Brain />
      {streaming ? t.thinking : t.thought}
    </>
  );
  return (
    <Fold open={open} onToggle={onToggle} summary={summary}>
      <div className="aside">
        <Markdown text={text} streaming={streaming} />
      </div>
    </Fold>
  );
}

export function LiveThinking() {
  const text = useView((view) => view.timeline?.live.thinking ?? "");
  const streaming = useView((view) => !view.timeline?.live.text);
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? streaming;
  return <Thinking text={text} streaming={streaming} open={open} onToggle={() => setChosen(!open)} />;
}

/** What the session is busy with. */
export function Activity() {
  const t = useStrings();
  const live = useView((view) => view.timeline?.live);
  const status = useView((view) => view.timeline?.state.status);
  const shell = useUi((ui) => ui.shells[ui.sessionId ?? ""]);
  const connected = useConnection((connection) => connection.server !== null);
  if (!live || !connected) return null;

  const asking = status === "needs_approval";
  let activity = "";
  if (live.retry) {
    activity = t.chat.retrying(live.retry.attempt, formatDuration(live.retry.wait_ms), live.retry.reason);
  } else if (live.compacting) activity = t.chat.compacting;
  else if (shell) activity = t.chat.runningYours(shell);
  else if (asking) activity = t.chat.waiting;
  else if (status === "running") activity = t.chat.working;

  return (
    <p className="activity" role="status">
      {activity && (asking ? <Hand /> : <Spinner />)}
      {activity}
    </p>
  );
}
