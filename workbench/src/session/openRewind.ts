import { rpc } from "../rpc/client";
import { attempt, showDialog, type RewindRequest } from "../state/ui";
import { useView } from "../state/view";

/** A preview covers a call that a crash cut off only once the crash is on record. */
export function openRewind(request: RewindRequest = {}): void {
  const show = () => showDialog({ kind: "rewind", ...request });
  const state = useView.getState().timeline?.state;
  if (state?.owner === "nobody" && state.status === "needs_recovery") {
    attempt(rpc.call("session.resume", { session_id: state.session_id }).then(show));
  } else {
    show();
  }
}
