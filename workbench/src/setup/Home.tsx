import type { WorkspaceInfo } from "@protocol";
import { ChevronDown, Folder, FolderOpen, GitBranch } from "lucide-react";
import { Composer } from "../composer/Composer";
import { baseName } from "../format";
import { useStrings } from "../i18n";
import type { Query } from "../rpc/useQuery";
import { usePrefs } from "../state/prefs";
import { useUi } from "../state/ui";
import { Button, Notes } from "../ui/controls";
import { Menu, MenuItem } from "../ui/Menu";
import { TitleBar } from "../ui/TitleBar";
import { browseForFolder, chooseFolder, useRecentFolders } from "./folders";
import "./setup.css";
import { FolderStep, ModelStep, TrustStep } from "./Welcome";

/** Asks for whatever is still missing, and then for the first prompt. */
export function Home({ workspace }: { workspace: Query<WorkspaceInfo> }) {
  const chosen = usePrefs((prefs) => prefs.workspace);
  const leftUntrusted = useUi((ui) => ui.leftUntrusted);
  const info = workspace.data;

  let screen;
  if (!chosen || workspace.error) screen = <FolderStep error={workspace.error} />;
  else if (info?.trust === "untrusted" && !leftUntrusted.includes(info.path))
    screen = <TrustStep workspace={info} />;
  else if (info?.model_error) screen = <ModelStep workspace={info} />;
  else if (info) screen = <NewTask workspace={info} />;

  return (
    <>
      <TitleBar />
      <div className="home">{screen}</div>
    </>
  );
}

function NewTask({ workspace }: { workspace: WorkspaceInfo }) {
  const t = useStrings().setup;
  const recent = useRecentFolders();
  const worktree = useUi((ui) => ui.worktree);
  return (
    <div className="new-task">
      <img className="logo" src="/icon.svg" alt="" />
      <h1>{t.whatNext(baseName(workspace.path))}</h1>
      <Composer workspace={workspace} />
      <div className="where">
        <Menu
          trigger={
            <Button tone="quiet" className="shrink" title={workspace.path}>
              <Folder /> <span className="clip">{baseName(workspace.path)}</span> <ChevronDown />
            </Button>
          }
        >
          {recent.map((path) => (
            <MenuItem
              key={path}
              label={baseName(path)}
              hint={path}
              checked={path === workspace.path}
              onSelect={() => chooseFolder(path)}
            />
          ))}
          <MenuItem icon={FolderOpen} label={t.browse} onSelect={browseForFolder} />
        </Menu>
        {workspace.branch && (
          <>
            <span className="place">
              <GitBranch /> <span className="clip">{workspace.branch}</span>
            </span>
            <span className="grow" />
            <label title={t.worktreeHint}>
              <input
                type="checkbox"
                checked={worktree}
                onChange={() => useUi.setState({ worktree: !worktree })}
              />
              {t.worktree}
            </label>
          </>
        )}
      </div>
      <Notes lines={workspace.notices} />
    </div>
  );
}
