import type { SessionState } from "@protocol";
import { LifeBuoy } from "lucide-react";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { useQuery } from "../rpc/useQuery";
import { openRewind } from "./openRewind";
import { Button, ErrorText } from "../ui/controls";
import { Sentence } from "../ui/Sentence";
import { useAction } from "../ui/useAction";

export function Recovery({ state }: { state: SessionState }) {
  const t = useStrings().recovery;
  const { session_id } = state;
  const inspected = useQuery("session.inspect", { session_id }, state.seq);
  const { busy, error, run } = useAction();
  const facts = (inspected.data ?? state).unfinished.filter(({ kind }) => kind !== "turn_in_flight");
  return (
    <section className="prompt risk-medium" aria-label={t.title}>
      <div className="prompt-head">
        <LifeBuoy />
        <h2>{t.title}</h2>
      </div>
      <p className="reasons">{t.explanation}</p>
      {facts.length > 0 && (
        <ul className="card facts" tabIndex={0}>
          {facts.map(({ kind, id, text, changed_files }) => (
            <li key={`${kind}-${id}`}>
              <Sentence text={text} />
              {changed_files.length > 0 && <small>{t.changed(changed_files.join(", "))}</small>}
            </li>
          ))}
        </ul>
      )}
      <ErrorText>{error ?? inspected.error}</ErrorText>
      <div className="prompt-actions">
        <Button
          tone="primary"
          disabled={busy}
          onClick={() => run(() => rpc.call("turn.continue", { session_id }))}
        >
          {t.continue}
        </Button>
        <Button disabled={busy} onClick={() => openRewind({ turnId: state.turn_id ?? undefined })}>
          {t.rewind}
        </Button>
        <Button disabled={busy} onClick={() => run(() => rpc.call("turn.abandon", { session_id }))}>
          {t.abandon}
        </Button>
      </div>
    </section>
  );
}

export function Repair({ onRepair }: { onRepair: () => void }) {
  const t = useStrings().recovery;
  return (
    <div className="strip">
      <LifeBuoy />
      <span className="grow">{t.damaged}</span>
      <Button onClick={onRepair}>{t.repair}</Button>
    </div>
  );
}
