import { CircleAlert, Info, Unplug, X } from "lucide-react";
import { useEffect, useLayoutEffect } from "react";
import "./app.css";
import { host } from "./host";
import { useStrings } from "./i18n";
import { useQuery } from "./rpc/useQuery";
import { RewindDialog } from "./session/RewindDialog";
import { SessionScreen } from "./session/SessionScreen";
import { SettingsDialog } from "./settings/SettingsDialog";
import { FolderDialog } from "./setup/FolderDialog";
import { Home } from "./setup/Home";
import { DeleteDialog } from "./sidebar/DeleteDialog";
import { Sidebar } from "./sidebar/Sidebar";
import { useConnection } from "./state/connection";
import { usePrefs } from "./state/prefs";
import { useSessions } from "./state/sessions";
import { dismissToast, useUi } from "./state/ui";
import { useView } from "./state/view";
import { IconButton } from "./ui/controls";
import { Sentence } from "./ui/Sentence";

const TOAST_MS = 5000;

export function App() {
  const t = useStrings();
  const { theme, sidebar, workspace: chosen } = usePrefs();
  const sessionId = useUi((ui) => ui.sessionId);
  const dialog = useUi((ui) => ui.dialog);
  const state = useView((view) => view.timeline?.state);
  const waiting = useSessions(({ sessions }) => sessions.filter((s) => s.status === "needs_approval").length);
  const path = sessionId ? state?.workspace : chosen;
  const workspace = useQuery("workspace.get", path ? { workspace: path } : null);

  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    document.documentElement.lang = t.locale;
    document.title = `${waiting ? `(${waiting}) ` : ""}${state?.title ? `${state.title} · ` : ""}belay`;
  }, [theme, t, waiting, state?.title]);

  return (
    <div className="app">
      {sidebar && <Sidebar status={state ?? workspace.latest} />}
      <main className="main">
        <ConnectionBanner />
        {sessionId ? (
          <SessionScreen key={sessionId} workspace={workspace.data} />
        ) : (
          <Home workspace={workspace} />
        )}
        <Toast />
      </main>
      {dialog?.kind === "settings" && (
        <SettingsDialog workspace={workspace.data?.path} sessionId={sessionId} />
      )}
      {dialog?.kind === "folder" && <FolderDialog />}
      {dialog?.kind === "delete" && <DeleteDialog session={dialog.session} />}
      {dialog?.kind === "rewind" && state && <RewindDialog state={state} request={dialog} />}
    </div>
  );
}

function ConnectionBanner() {
  const t = useStrings().connection;
  const failure = useConnection((connection) => connection.failure);
  if (failure === null) return null;
  return (
    <div className="banner" role="alert">
      <Unplug />
      <strong>{t.reconnecting}</strong>
      <span>{failure || t.hint[host.kind]}</span>
    </div>
  );
}

function Toast() {
  const t = useStrings();
  const toast = useUi((ui) => ui.toast);

  useEffect(() => {
    if (!toast || toast.error) return;
    const timer = setTimeout(dismissToast, TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast]);

  if (!toast) return null;
  return (
    <div className="toast" role={toast.error ? "alert" : "status"}>
      {toast.error ? <CircleAlert className="red" /> : <Info />}
      <p>
        <Sentence text={toast.text} />
      </p>
      <IconButton icon={X} label={t.close} onClick={dismissToast} />
    </div>
  );
}
