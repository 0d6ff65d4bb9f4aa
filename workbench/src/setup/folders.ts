import { host } from "../host";
import { useQuery } from "../rpc/useQuery";
import { useConnection } from "../state/connection";
import { usePrefs } from "../state/prefs";
import { attempt, showDialog, useUi } from "../state/ui";

const MOST_RECENT = 6;

export function chooseFolder(workspace: string): void {
  usePrefs.setState({ workspace });
  useUi.setState({ dialog: null, worktree: false, options: {} });
}

export function browseForFolder(): void {
  if (host.pickFolder) attempt(host.pickFolder().then((path) => path && chooseFolder(path)));
  else showDialog({ kind: "folder" });
}

/** The folder where `belay web` was started comes first. */
export function useRecentFolders(): string[] {
  const directory = useConnection((connection) => connection.server?.directory);
  const recent = useQuery("workspace.recent", {}).data?.paths ?? [];
  const here = host.kind === "browser" && directory ? [directory] : [];
  return [...new Set([...here, ...recent])].slice(0, MOST_RECENT);
}
