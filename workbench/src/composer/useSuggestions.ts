import type { WorkspaceInfo } from "@protocol";
import { useStrings } from "../i18n";
import { useQuery } from "../rpc/useQuery";
import type { Trigger } from "./completion";
import { COMMANDS, type CommandName } from "./send";

export interface Suggestion {
  value: string;
  hint?: string;
}

const MOST_FILES = 8;

export function useSuggestions(
  trigger: Trigger | null,
  workspace: WorkspaceInfo | undefined,
  inSession: boolean,
): Suggestion[] {
  const t = useStrings();
  const wantsFiles = trigger?.kind === "file" && workspace;
  const files = useQuery(
    "workspace.files",
    wantsFiles ? { workspace: workspace.path, query: trigger.query, limit: MOST_FILES } : null,
  );
  if (!trigger) return [];
  if (trigger.kind === "file") return files.latest?.paths.map((value) => ({ value })) ?? [];

  const commands = (Object.keys(COMMANDS) as CommandName[])
    .filter((name) => inSession || !COMMANDS[name].needsSession)
    .map((name) => ({ value: name, hint: t.commands[name] }));
  const skills = (workspace?.skills ?? [])
    .filter((skill) => !Object.hasOwn(COMMANDS, skill.name))
    .map((skill) => ({ value: skill.name, hint: skill.description }));
  const place = ({ value }: Suggestion) => value.toLowerCase().indexOf(trigger.query.toLowerCase());
  return [...commands, ...skills].filter((one) => place(one) >= 0).sort((a, b) => place(a) - place(b));
}
