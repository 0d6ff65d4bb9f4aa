import { host } from "../host";
import { rpc } from "../rpc/client";
import { invalidate, useConnection } from "./connection";
import { keepDrafts } from "./drafts";
import { loadSessions, markSeen, sessionChanged, sessionDeleted } from "./sessions";
import { attempt, dismissToast, useUi } from "./ui";
import { follow, receive } from "./view";

/** Connects the stores to the engine. */
export function start(): void {
  keepDrafts();
  useUi.subscribe(({ sessionId }, before) => {
    if (sessionId === before.sessionId) return;
    markSeen(sessionId);
    follow(sessionId);
  });

  // Other processes and editors may have changed sessions, files and settings meanwhile.
  addEventListener("focus", () => {
    if (!useConnection.getState().server) return;
    invalidate();
    attempt(loadSessions());
  });

  void rpc.run(host, {
    connected(server) {
      useConnection.setState({ server, failure: null });
      dismissToast();
      attempt(rpc.call("session.watch", {}).then(loadSessions));
      follow(useUi.getState().sessionId);
    },
    disconnected: (failure) => useConnection.setState({ server: null, failure }),
    notified({ method, params }) {
      if (method === "event") receive(params);
      else if (method === "session.changed") sessionChanged(params);
      else if (method === "session.deleted") sessionDeleted(params.session_id);
    },
  });
}
