import { CornerLeftUp, Folder } from "lucide-react";
import { useState } from "react";
import { VList } from "virtua";
import { useStrings } from "../i18n";
import { useQuery } from "../rpc/useQuery";
import { composing } from "../shortcuts";
import { Button, ErrorText, IconButton } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { chooseFolder } from "./folders";

/** Browses the machine that belay runs on, which through a tunnel is not the browser's. */
export function FolderDialog() {
  const t = useStrings().setup;
  const [path, setPath] = useState<string>();
  const { data, latest, error } = useQuery("workspace.browse", { path: path || undefined });
  const enter = (name: string) => setPath(`${latest!.path.replace(/\/$/, "")}/${name}`);
  return (
    <Dialog
      title={t.chooseFolder}
      action={
        <Button tone="primary" disabled={!data} onClick={() => chooseFolder(data!.path)}>
          {t.open}
        </Button>
      }
    >
      <div className="path-bar">
        <IconButton
          icon={CornerLeftUp}
          label={t.parent}
          disabled={!data?.parent}
          onClick={() => setPath(data!.parent!)}
        />
        <input
          className="grow"
          aria-label={t.path}
          spellCheck={false}
          value={path ?? data?.path ?? ""}
          onChange={(event) => setPath(event.target.value)}
          onKeyDown={(event) =>
            event.key === "Enter" && !composing(event.nativeEvent) && data && chooseFolder(data.path)
          }
        />
      </div>
      <div className="card folder-list">
        <ErrorText>{error}</ErrorText>
        <VList key={latest?.path} data={latest?.folders ?? []}>
          {(name) => (
            <button key={name} type="button" className="folder" onClick={() => enter(name)}>
              <Folder /> <span className="clip">{name}</span>
            </button>
          )}
        </VList>
      </div>
    </Dialog>
  );
}
