import type { SessionState } from "@protocol";
import {
  ClipboardCopy,
  Ellipsis,
  Folder,
  FolderX,
  GitBranch,
  GitFork,
  GitMerge,
  LogOut,
  PanelRight,
  Trash2,
  Undo2,
} from "lucide-react";
import { fork } from "../composer/send";
import { baseName } from "../format";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { KEYS } from "../shortcuts";
import { openRewind } from "./openRewind";
import { togglePanel } from "../state/prefs";
import { attempt, inform, showDialog } from "../state/ui";
import { IconButton } from "../ui/controls";
import { Menu, MenuItem } from "../ui/Menu";
import { TitleBar } from "../ui/TitleBar";

export function SessionHeader({ state }: { state: SessionState }) {
  const t = useStrings();
  const { session_id, worktree } = state;

  async function copyTranscript() {
    const { markdown } = await rpc.call("session.export", { session_id });
    await navigator.clipboard.writeText(markdown);
    inform(t.header.copied);
  }

  async function merge() {
    const { conflicts, text } = await rpc.call("worktree.merge", { session_id });
    if (conflicts.length > 0) throw new Error([text, ...conflicts].join("\n"));
    inform(text);
  }

  return (
    <TitleBar>
      <h1 className="clip">{state.title || t.sidebar.untitled}</h1>
      <span className="place" title={worktree?.path ?? state.workspace}>
        {worktree ? <GitBranch /> : <Folder />}
        <span className="clip">{worktree?.branch ?? baseName(state.workspace)}</span>
      </span>
      <span className="grow" />
      {!state.parent_id && (
        <Menu align="end" trigger={<IconButton icon={Ellipsis} label={t.header.actions} />}>
          <MenuItem icon={Undo2} label={t.commands.rewind} onSelect={() => openRewind()} />
          <MenuItem icon={GitFork} label={t.commands.fork} onSelect={() => attempt(fork(session_id))} />
          <MenuItem icon={ClipboardCopy} label={t.header.copy} onSelect={() => attempt(copyTranscript())} />
          {worktree && <MenuItem icon={GitMerge} label={t.header.merge} onSelect={() => attempt(merge())} />}
          {worktree && (
            <MenuItem
              icon={FolderX}
              label={t.header.removeWorktree}
              onSelect={() => attempt(rpc.call("worktree.remove", { session_id }))}
            />
          )}
          {state.owner === "this_server" && state.status !== "running" && (
            <MenuItem
              icon={LogOut}
              {...t.header.close}
              onSelect={() => attempt(rpc.call("session.close", { session_id }))}
            />
          )}
          <MenuItem
            icon={Trash2}
            label={t.sidebar.delete}
            onSelect={() => showDialog({ kind: "delete", session: state })}
          />
        </Menu>
      )}
      <IconButton icon={PanelRight} label={t.keys.panel} keys={KEYS.panel} onClick={togglePanel} />
    </TitleBar>
  );
}
