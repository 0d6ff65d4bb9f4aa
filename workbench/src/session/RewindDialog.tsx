import type { RewindFile, RewindScope, SessionState } from "@protocol";
import { useState } from "react";
import { Virtualizer } from "virtua";
import { givePromptBack } from "../composer/images";
import { fork } from "../composer/send";
import { revealHidden } from "../format";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { useQuery } from "../rpc/useQuery";
import { showDialog, type RewindRequest } from "../state/ui";
import { Button, Choices, ErrorText, Notes } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { LongText } from "../ui/LongText";
import { useAction } from "../ui/useAction";

type Way = RewindScope | "fork";
const WAYS: Way[] = ["both", "files", "conversation", "fork"];

export function RewindDialog({ state, request }: { state: SessionState; request: RewindRequest }) {
  const t = useStrings().rewind;
  const { session_id } = state;
  const { only } = request;
  const [way, setWay] = useState<Way>(request.fork ? "fork" : only ? "files" : "both");
  const [except, setExcept] = useState<string[]>([]);
  const { busy, error, run } = useAction();

  const turns = useQuery("turn.list", { session_id }).data?.turns.filter((turn) => !turn.rewound) ?? [];
  const at = turns.findLastIndex((turn) => turn.turn_id === (request.turnId ?? turn.turn_id));
  const turn = turns[at];
  const params = way === "fork" ? null : { session_id, turn_id: request.turnId, scope: way, only };
  const preview = useQuery("session.rewind", params && { ...params, dry_run: true });
  const files = preview.data?.files ?? [];

  async function confirm() {
    if (params) {
      const kept = except.length > 0 && way !== "conversation" ? except : undefined;
      const report = await rpc.call("session.rewind", { ...params, except: kept });
      if (report.conversation && report.turn_id !== null)
        givePromptBack(session_id, report.turn_id, report.prompt ?? "");
    } else {
      await fork(session_id, turn);
    }
    showDialog(null);
  }

  const list = (title: string, shown: RewindFile[]) =>
    shown.length > 0 && (
      <>
        <h3>{title}</h3>
        <div className="card files">
          <Virtualizer data={shown} itemSize={35}>
            {(file) => {
              const untouched = file.action === "conflict" || file.action === "not_covered";
              const included = !untouched && !except.includes(file.path);
              return (
                <label key={file.path}>
                  <input
                    type="checkbox"
                    checked={included}
                    disabled={untouched}
                    onChange={() =>
                      setExcept(included ? [...except, file.path] : except.filter((p) => p !== file.path))
                    }
                  />
                  <code className="grow">{revealHidden(file.path)}</code>
                  <span className={untouched ? "badge amber" : "badge"}>{t.actions[file.action]}</span>
                </label>
              );
            }}
          </Virtualizer>
        </div>
      </>
    );

  return (
    <Dialog
      title={only ? t.revertTitle : way === "fork" ? t.forkTitle : t.title}
      action={
        <Button
          tone="primary"
          disabled={busy || !(params ? preview.data : turn)}
          onClick={() => run(confirm)}
        >
          {only ? t.revert : way === "fork" ? t.fork : t.confirm}
        </Button>
      }
    >
      {turn && (
        <blockquote className="quote">
          <LongText text={turn.prompt} />
        </blockquote>
      )}
      {!only && (
        <Choices
          label={t.what}
          look="segmented"
          value={way}
          options={WAYS.map((value) => ({ value, label: t.ways[value] }))}
          onChange={setWay}
        />
      )}
      {turn && <p className="muted">{only ? t.revertEffect : t.effects[way](turns.length - at)}</p>}
      {list(
        t.byTools,
        files.filter((file) => !file.during_command),
      )}
      {list(
        t.duringCommands,
        files.filter((file) => file.during_command),
      )}
      {preview.data && files.length === 0 && way !== "conversation" && <p className="muted">{t.noFiles}</p>}
      <Notes lines={preview.data?.uncovered ?? []} />
      <ErrorText>{error ?? preview.error}</ErrorText>
    </Dialog>
  );
}
