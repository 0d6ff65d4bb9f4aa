import type { Skill } from "@protocol";
import { FileText } from "lucide-react";
import { useStrings } from "../i18n";
import { useQuery } from "../rpc/useQuery";
import type { Trigger } from "./completion";
import { COMMANDS, type CommandName } from "./send";

interface Suggestion {
  kind: Trigger["kind"];
  value: string;
  hint?: string;
}

const MOST_FILES = 8;

export function useSuggestions(
  trigger: Trigger | null,
  workspace: string | undefined,
  known: Skill[],
  inSession: boolean,
): Suggestion[] {
  const t = useStrings();
  const wantsFiles = trigger?.kind === "file" && workspace;
  const files = useQuery(
    "workspace.files",
    wantsFiles ? { workspace, query: trigger.query, limit: MOST_FILES } : null,
  );
  if (!trigger) return [];
  const { kind } = trigger;
  if (kind === "file") return files.latest?.paths.map((value) => ({ kind, value })) ?? [];

  const commands = (Object.keys(COMMANDS) as CommandName[])
    .filter((name) => inSession || !COMMANDS[name].needsSession)
    .map((name) => ({ kind, value: name, hint: t.commands[name] }));
  const skills = known
    .filter((skill) => !Object.hasOwn(COMMANDS, skill.name))
    .map((skill) => ({ kind, value: skill.name, hint: skill.description }));
  const place = ({ value }: Suggestion) => value.toLowerCase().indexOf(trigger.query.toLowerCase());
  return [...commands, ...skills].filter((one) => place(one) >= 0).sort((a, b) => place(a) - place(b));
}

interface Props {
  suggestions: Suggestion[];
  chosen: Suggestion;
  onAccept: (value: string) => void;
}

export function Suggestions({ suggestions, chosen, onAccept }: Props) {
  const t = useStrings().composer;
  const reveal = (option: HTMLElement | null) => void option?.scrollIntoView({ block: "nearest" });
  return (
    <ul className="popup suggestions" id="suggestions" role="listbox" aria-label={t.suggestions}>
      {suggestions.map(({ kind, value, hint }, index) => (
        <li
          key={value}
          id={`suggestion-${index}`}
          role="option"
          aria-selected={value === chosen.value}
          ref={value === chosen.value ? reveal : undefined}
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => onAccept(value)}
        >
          {kind === "file" && <FileText />}
          <span>{kind === "file" ? value : `/${value}`}</span>
          <small className="clip">{hint}</small>
        </li>
      ))}
    </ul>
  );
}
