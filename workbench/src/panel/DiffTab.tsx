import type { SessionState } from "@protocol";
import { FileDiff } from "lucide-react";
import { useState } from "react";
import { Stats } from "../code/Patch";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { useQuery } from "../rpc/useQuery";
import { editDraft, useDraft } from "../state/drafts";
import { Button, Choices, Empty, ErrorText, Notes } from "../ui/controls";
import { useAction } from "../ui/useAction";
import { commentsPrompt } from "./comments";
import { DiffList } from "./DiffList";
import { useLastChange } from "./useLastChange";

const SCOPES = ["turn", "session", "uncommitted"] as const;

export function DiffTab({ state }: { state: SessionState }) {
  const t = useStrings().diff;
  const { session_id } = state;
  const [scope, setScope] = useState<(typeof SCOPES)[number]>("session");
  const change = useLastChange();

  const turns = useQuery("turn.list", { session_id }, change).data?.turns.filter((turn) => !turn.rewound);
  const turn_id = scope === "turn" ? turns?.at(-1)?.turn_id : undefined;
  const waitsForTurn = scope === "turn" && turn_id === undefined;
  const own = useQuery("session.diff", waitsForTurn ? null : { session_id, turn_id }, change);
  const workspace = state.worktree?.path ?? state.workspace;
  const uncommitted = useQuery("workspace.diff", scope === "uncommitted" ? { workspace } : null, change);
  const { data: diff, error } = scope === "uncommitted" ? uncommitted : own;
  const nothing = diff
    ? diff.files.length + diff.untracked.length === 0
    : scope === "turn" && turns?.length === 0;
  const sum = (part: "added" | "removed") => diff?.files.reduce((total, file) => total + file[part], 0) ?? 0;

  return (
    <>
      <div className="diff-bar">
        <Choices
          label={t.scope}
          look="segmented"
          value={scope}
          options={SCOPES.map((value) => ({ value, label: t.scopes[value] }))}
          onChange={setScope}
        />
        {diff && !nothing && <Stats added={sum("added")} removed={sum("removed")} />}
      </div>
      <ErrorText>{error}</ErrorText>
      <Notes lines={diff?.uncovered ?? []} />
      {nothing && <Empty icon={FileDiff}>{t.none}</Empty>}
      {diff && !nothing && (
        <DiffList
          key={scope}
          diff={diff}
          sessionId={session_id}
          revertTo={turn_id ?? turns?.[0]?.turn_id}
          revertible={own.data?.files}
        />
      )}
      <SendComments session_id={session_id} />
    </>
  );
}

function SendComments({ session_id }: { session_id: string }) {
  const t = useStrings().diff;
  const comments = useDraft(session_id, "comments").filter((comment) => comment.text.trim());
  const { busy, error, run } = useAction();
  const clear = () => editDraft(session_id, () => ({ comments: [] }));
  const send = () =>
    rpc.call("turn.start", { session_id, prompt: commentsPrompt(t.heading, comments) }).then(clear);
  if (comments.length === 0) return null;
  return (
    <>
      <ErrorText>{error}</ErrorText>
      <div className="diff-foot">
        <Button tone="quiet" onClick={clear}>
          {t.discard}
        </Button>
        <Button tone="primary" disabled={busy} onClick={() => run(send)}>
          {t.send(comments.length)}
        </Button>
      </div>
    </>
  );
}
