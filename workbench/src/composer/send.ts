import type { SessionConfigure, TurnRecord } from "@protocol";
import { strings } from "../i18n";
import type { Strings } from "../i18n/en";
import { rpc } from "../rpc/client";
import { newTask } from "../shortcuts";
import { openRewind } from "../session/openRewind";
import { giveBack, paragraphs, takeMessage, type Message } from "../state/drafts";
import { usePrefs } from "../state/prefs";
import { selectSession, showDialog, useUi } from "../state/ui";
import { followed } from "../state/view";
import { givePromptBack } from "./images";

export type CommandName = keyof Strings["commands"];

interface Command {
  needsSession: boolean;
  /** What the words after its name are. By default, the start of the next draft. */
  rest?: "prompt" | "argument";
  run(sessionId: string | null, argument: string): unknown;
}

export const COMMANDS: Record<CommandName, Command> = {
  new: { needsSession: true, run: newTask },
  plan: {
    needsSession: false,
    rest: "prompt",
    run: (sessionId) => configure(sessionId, { mode: "read-only" }),
  },
  compact: {
    needsSession: true,
    rest: "argument",
    run: (sessionId, focus) =>
      rpc.call("session.compact", { session_id: sessionId!, focus: focus || undefined }),
  },
  diff: { needsSession: true, run: () => usePrefs.setState({ panel: "diff" }) },
  rewind: { needsSession: true, run: () => openRewind() },
  fork: { needsSession: true, run: (sessionId) => fork(sessionId!) },
  settings: { needsSession: false, run: () => showDialog({ kind: "settings" }) },
};

export async function fork(session_id: string, before?: TurnRecord): Promise<void> {
  const branch = await rpc.call("session.fork", { session_id, turn_id: before?.turn_id });
  if (before) givePromptBack(session_id, before.turn_id, before.prompt, branch.session_id);
  selectSession(branch.session_id);
}

/** Without a session, the change waits for the one that the first prompt creates. */
export async function configure(
  session_id: string | null,
  change: Omit<SessionConfigure, "session_id">,
): Promise<void> {
  if (session_id) await rpc.call("session.configure", { session_id, ...change });
  else useUi.setState(({ options }) => ({ options: { ...options, ...change } }));
}

async function createSession(): Promise<string> {
  const { worktree, options } = useUi.getState();
  const workspace = usePrefs.getState().workspace ?? "";
  const { session_id } = await rpc.call("session.create", { workspace, worktree, options });
  if (useUi.getState().sessionId === null) giveBack(session_id, takeMessage(null));
  // A wider mode is a choice for one task, and never a silent default for the next.
  useUi.setState((ui) => ({ sessionId: ui.sessionId ?? session_id, options: {}, worktree: false }));
  await followed();
  return session_id;
}

async function runShell(session_id: string, command: string): Promise<void> {
  const show = (running?: string) =>
    useUi.setState(({ shells }) => ({ shells: { ...shells, [session_id]: running } }));
  show(command);
  await rpc.call("session.shell", { session_id, command }).finally(show);
}

/** Runs a command, a `!` shell line or a prompt. If that fails, the composer gets it all back. */
export async function send(sessionId: string | null, message: Message, steer: boolean): Promise<void> {
  let session_id = sessionId;
  const { pastes, images } = message;
  const text = message.text.trim();
  const [, name = "", rest = ""] = /^\/(\S+)\s*(.*)$/s.exec(text) ?? [];
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name as CommandName] : undefined;
  const prompt = paragraphs(command ? rest : text, ...pastes);
  try {
    if (command) {
      if (command.needsSession && !session_id) throw new Error(strings().composer.needsSession(name));
      await command.run(session_id, rest);
      if (!command.rest) return giveBack(useUi.getState().sessionId, { ...message, text: rest });
      if (command.rest === "argument" || !prompt) return giveBack(session_id, { pastes, images });
    }
    session_id ??= await createSession();
    if (text.startsWith("!")) {
      await runShell(session_id, text.slice(1).trim());
      giveBack(session_id, { pastes, images });
    } else {
      await rpc.call("turn.start", { session_id, prompt, images, steer });
    }
  } catch (error) {
    giveBack(session_id, message);
    throw error;
  }
}
