import type { SessionState, WorkspaceInfo } from "@protocol";
import { ArrowLeft, Bot } from "lucide-react";
import { Chat } from "../chat/Chat";
import { Composer } from "../composer/Composer";
import { Queue } from "../composer/Queue";
import { useStrings } from "../i18n";
import { Panel } from "../panel/Panel";
import { rpc } from "../rpc/client";
import { invalidate } from "../state/connection";
import { usePrefs } from "../state/prefs";
import { attempt, selectSession, useUi } from "../state/ui";
import { follow, useView } from "../state/view";
import { Button, ErrorText } from "../ui/controls";
import { TitleBar } from "../ui/TitleBar";
import { Approvals } from "./Approvals";
import { Recovery, Repair } from "./Recovery";
import "./session.css";
import { SessionHeader } from "./SessionHeader";

const STORAGE_ERROR = -32005;

export function SessionScreen({ workspace }: { workspace?: WorkspaceInfo }) {
  const state = useView((view) => view.timeline?.state);
  const refusal = useView((view) => view.refusal);
  const sessionId = useUi((ui) => ui.sessionId)!;
  const panel = usePrefs((prefs) => prefs.panel);

  async function repair() {
    await rpc.call("session.recover", { session_id: sessionId });
    invalidate();
    follow(sessionId);
  }

  if (!state) {
    return (
      <>
        <TitleBar />
        {refusal && (
          <div className="dock">
            <ErrorText>{refusal.message}</ErrorText>
            {refusal.code === STORAGE_ERROR && <Repair onRepair={() => attempt(repair())} />}
          </div>
        )}
      </>
    );
  }
  return (
    <div className="session">
      <SessionHeader state={state} />
      <Chat />
      <div className="dock">
        <ErrorText>{refusal?.message}</ErrorText>
        {state.status === "damaged" && <Repair onRepair={() => attempt(repair())} />}
        {state.parent_id ? (
          <BackToParent parentId={state.parent_id} />
        ) : (
          <Controls state={state} workspace={workspace} />
        )}
      </div>
      {panel && <Panel tab={panel} state={state} />}
    </div>
  );
}

function Controls({ state, workspace }: { state: SessionState; workspace?: WorkspaceInfo }) {
  const t = useStrings();
  const { session_id } = state;
  const planned = state.mode === "read-only" && state.status === "idle" && state.plan.length > 0;
  return (
    <>
      {state.status === "needs_recovery" && <Recovery state={state} />}
      {state.approvals.length > 0 && <Approvals state={state} />}
      {planned && (
        <div className="strip">
          <span className="grow">{t.plan.ready}</span>
          <Button tone="primary" onClick={() => attempt(rpc.call("plan.approve", { session_id }))}>
            {t.plan.approve}
          </Button>
        </div>
      )}
      {state.owner === "another_process" && <p className="strip">{t.chat.elsewhere}</p>}
      <Queue state={state} />
      <Composer state={state} workspace={workspace} />
    </>
  );
}

function BackToParent({ parentId }: { parentId: string }) {
  const t = useStrings().chat;
  return (
    <div className="strip">
      <Bot />
      <span className="grow">{t.agentTranscript}</span>
      <Button onClick={() => selectSession(parentId)}>
        <ArrowLeft /> {t.backToParent}
      </Button>
    </div>
  );
}
