import type { Decision, SessionState } from "@protocol";
import { ChevronLeft, ChevronRight, ShieldAlert } from "lucide-react";
import { useState, type KeyboardEvent } from "react";
import { Code } from "../code/Code";
import { Patch } from "../code/Patch";
import { revealHidden } from "../format";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { useQuery } from "../rpc/useQuery";
import { composing, focusOn, KEYS } from "../shortcuts";
import { Button, ErrorText, IconButton } from "../ui/controls";
import { Sentence } from "../ui/Sentence";
import { useAction } from "../ui/useAction";

const ANSWERS = ["once", "session", "always", "deny", "feedback"] as const;
type Answer = (typeof ANSWERS)[number];

/** It never takes the focus by itself, so a key meant for the composer cannot answer it. */
export function Approvals({ state }: { state: SessionState }) {
  const t = useStrings().approval;
  const { session_id, approvals } = state;
  const [pickedId, setPickedId] = useState<number>();
  const [feedback, setFeedback] = useState<{ approval_id: number; text: string }>();
  const [answeredId, setAnsweredId] = useState<number>();
  const { busy, error, run } = useAction();

  const index = Math.max(
    0,
    approvals.findIndex((one) => one.approval_id === pickedId),
  );
  const { approval_id, risk, tool, agent } = approvals[index]!;
  const { data: approval, error: loadError } = useQuery("approval.get", { session_id, approval_id });
  const open = approval !== undefined && !busy && answeredId !== approval_id;
  const offered = (answer: Answer) =>
    open && (approval.rules.length > 0 || !["session", "always"].includes(answer));

  function respond(decision: Decision, text?: string) {
    focusOn(approvals.length > 1 ? "approval" : "composer");
    run(async () => {
      // An answer to a session that nobody has open would only be recorded.
      if (state.owner === "nobody") await rpc.call("session.resume", { session_id });
      await rpc.call("approval.respond", { session_id, approval_id, decision, feedback: text });
      setAnsweredId(approval_id);
    });
  }

  function choose(answer: Answer) {
    if (!offered(answer)) return;
    if (answer === "feedback") setFeedback({ approval_id, text: "" });
    else respond(answer);
  }

  function move(step: number) {
    setPickedId(approvals.at((index + step) % approvals.length)?.approval_id);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const answer = ANSWERS[Number(event.key) - 1];
    if (answer) choose(answer);
    else if (event.key === "ArrowLeft") move(-1);
    else if (event.key === "ArrowRight") move(1);
    else if (event.key === "Escape") focusOn("composer");
    else return;
    event.preventDefault();
  }

  return (
    <section
      id="approval"
      className={`prompt risk-${risk}`}
      aria-label={t.label}
      tabIndex={-1}
      onKeyDown={onKeyDown}
    >
      <div className="prompt-head">
        <ShieldAlert />
        <h2 className="clip">{t.questions.get(tool) ?? t.question(tool)}</h2>
        <span className="badge">{t.risk[risk]}</span>
        {agent && <small className="clip">{t.from(agent)}</small>}
        <span className="grow" />
        <kbd className="focus-hint">{KEYS.approval}</kbd>
        {approvals.length > 1 && (
          <>
            <IconButton icon={ChevronLeft} label={t.previous} onClick={() => move(-1)} />
            <small>{t.position(index + 1, approvals.length)}</small>
            <IconButton icon={ChevronRight} label={t.next} onClick={() => move(1)} />
          </>
        )}
      </div>
      {approval && (
        <>
          <div className="card" key={approval_id}>
            {approval.diff ? (
              <>
                <div className="card-title">{revealHidden(approval.title)}</div>
                <Patch patch={approval.diff} path={approval.title} />
              </>
            ) : (
              <Code code={revealHidden(approval.input)} language={tool === "bash" ? "bash" : "json"} />
            )}
          </div>
          <div className="reasons">
            {[approval.reason, ...approval.risk_reasons.filter((one) => !approval.reason.includes(one))].map(
              (reason) => (
                <p key={reason}>
                  <Sentence text={revealHidden(reason)} />
                </p>
              ),
            )}
            {approval.rules.length > 0 && (
              <p>
                {t.saves}
                {approval.rules.map((rule) => (
                  <code key={rule} className="chip">
                    {revealHidden(rule)}
                  </code>
                ))}
              </p>
            )}
          </div>
        </>
      )}
      <ErrorText>{error ?? (answeredId === approval_id ? null : loadError)}</ErrorText>
      {feedback?.approval_id === approval_id ? (
        <div className="prompt-actions">
          <input
            autoFocus
            className="grow"
            aria-label={t.feedbackLabel}
            placeholder={t.feedbackLabel}
            value={feedback.text}
            onChange={(event) => setFeedback({ approval_id, text: event.target.value })}
            onKeyDown={(event) => {
              event.stopPropagation();
              if (composing(event.nativeEvent)) return;
              // The focus is about to move to the composer, which would get the key.
              if (event.key === "Enter") event.preventDefault();
              if (event.key === "Enter" && open) respond("deny", feedback.text || undefined);
              if (event.key === "Escape") {
                setFeedback(undefined);
                focusOn("approval");
              }
            }}
          />
          <Button onClick={() => setFeedback(undefined)}>{t.back}</Button>
          <Button tone="primary" disabled={!open} onClick={() => respond("deny", feedback.text || undefined)}>
            {t.answers.deny}
          </Button>
        </div>
      ) : (
        <div className="prompt-actions">
          {ANSWERS.map((answer, at) => (
            <Button
              key={answer}
              tone={answer === "once" ? "primary" : undefined}
              disabled={!offered(answer)}
              aria-keyshortcuts={String(at + 1)}
              // The second half of a double click must not answer the next question.
              onClick={(event) => event.detail < 2 && choose(answer)}
            >
              {t.answers[answer]}
              <kbd aria-hidden>{at + 1}</kbd>
            </Button>
          ))}
        </div>
      )}
    </section>
  );
}
