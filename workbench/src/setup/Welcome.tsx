import type { WorkspaceInfo } from "@protocol";
import { Folder, FolderOpen } from "lucide-react";
import type { ReactNode } from "react";
import { baseName, revealHidden } from "../format";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { ModelForm } from "../settings/ModelForm";
import { useSettings } from "../settings/useSettings";
import { invalidate } from "../state/connection";
import { usePrefs } from "../state/prefs";
import { attempt, useUi } from "../state/ui";
import { Button, ErrorText, Notes } from "../ui/controls";
import { browseForFolder, chooseFolder, useRecentFolders } from "./folders";

function Step({ title, lead, children }: { title: string; lead: string; children: ReactNode }) {
  return (
    <div className="welcome">
      <img className="logo" src="/icon.svg" alt="" />
      <h1>{title}</h1>
      <p className="lead">{lead}</p>
      {children}
    </div>
  );
}

function OtherFolder() {
  const t = useStrings().setup;
  return (
    <Button tone="quiet" className="centred" onClick={() => usePrefs.setState({ workspace: null })}>
      {t.otherFolder}
    </Button>
  );
}

export function FolderStep({ error }: { error?: string }) {
  const t = useStrings().setup;
  const recent = useRecentFolders();
  return (
    <Step title={t.welcome} lead={t.welcomeLead}>
      <ErrorText>{error}</ErrorText>
      <Button tone="primary" className="centred large" onClick={browseForFolder}>
        <FolderOpen /> {t.browse}
      </Button>
      {recent.length > 0 && (
        <>
          <h2>{t.recent}</h2>
          <div className="card recent">
            {recent.map((path) => (
              <button key={path} type="button" className="folder" onClick={() => chooseFolder(path)}>
                <Folder /> {baseName(path)} <small className="clip">{path}</small>
              </button>
            ))}
          </div>
        </>
      )}
    </Step>
  );
}

export function TrustStep({ workspace }: { workspace: WorkspaceInfo }) {
  const t = useStrings().setup;
  const { path } = workspace;
  const trust = () =>
    attempt(rpc.call("workspace.trust", { workspace: path, trusted: true }).then(invalidate));
  const decline = () => useUi.setState(({ leftUntrusted }) => ({ leftUntrusted: [...leftUntrusted, path] }));
  return (
    <Step title={t.trustTitle(baseName(path))} lead={t.trustLead}>
      <ul className="card facts" tabIndex={0}>
        {workspace.trust_grants.map((grant) => (
          <li key={grant}>
            <code>{revealHidden(grant)}</code>
          </li>
        ))}
      </ul>
      <div className="prompt-actions centred">
        <Button className="large" onClick={decline}>
          {t.withoutTrust}
        </Button>
        <Button tone="primary" className="large" onClick={trust}>
          {t.trust}
        </Button>
      </div>
      <OtherFolder />
    </Step>
  );
}

export function ModelStep({ workspace }: { workspace: WorkspaceInfo }) {
  const t = useStrings().setup;
  const { settings } = useSettings(workspace.path);
  // Until a provider is picked, the form says all that the error would.
  const picked = settings?.text("model.provider") || settings?.overriddenBy("model.provider");
  return (
    <Step title={t.modelTitle} lead={t.modelLead}>
      {picked && workspace.model_error && <Notes lines={[workspace.model_error]} />}
      <ModelForm workspace={workspace.path} submitLabel={t.continue} />
      <OtherFolder />
    </Step>
  );
}
