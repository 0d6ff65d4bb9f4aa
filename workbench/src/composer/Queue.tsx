import type { QueuedInput, SessionState } from "@protocol";
import { Clock, CornerDownRight, Pencil } from "lucide-react";
import { opening } from "../format";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { attempt } from "../state/ui";
import { Button, IconButton } from "../ui/controls";
import { givePromptBack } from "./images";

export function Queue({ state }: { state: SessionState }) {
  const t = useStrings().composer;
  const { session_id, queued } = state;
  if (queued.length === 0) return null;

  async function takeBack({ turn_id, text }: QueuedInput) {
    await rpc.call("turn.withdraw", { session_id, turn_id });
    givePromptBack(session_id, turn_id, text);
  }

  return (
    <ul className="queue" aria-label={t.queued}>
      {queued.map((input, index) => (
        <li key={input.turn_id}>
          {input.steer ? <CornerDownRight /> : <Clock />}
          <span className="clip grow">{opening(input.text)}</span>
          <small>{input.steer ? t.steering : t.queued}</small>
          {index === 0 && state.status === "idle" && (
            <Button className="link" onClick={() => attempt(rpc.call("turn.continue", { session_id }))}>
              {t.runNow}
            </Button>
          )}
          <IconButton icon={Pencil} label={t.takeBack} onClick={() => attempt(takeBack(input))} />
        </li>
      ))}
    </ul>
  );
}
