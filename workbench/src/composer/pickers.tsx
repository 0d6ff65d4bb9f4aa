import type { Mode, SessionState, WorkspaceInfo } from "@protocol";
import { ChevronDown, Eye, Hand, Settings, ShieldCheck, ShieldOff, type LucideIcon } from "lucide-react";
import { formatTokens } from "../format";
import { useStrings } from "../i18n";
import { useQuery } from "../rpc/useQuery";
import { attempt, showDialog, useUi } from "../state/ui";
import { Button } from "../ui/controls";
import { Menu, MenuItem } from "../ui/Menu";
import { configure } from "./send";

interface Props {
  state?: SessionState;
  workspace?: WorkspaceInfo;
}

const MODE_ICONS: Record<Mode, LucideIcon> = {
  "read-only": Eye,
  ask: Hand,
  auto: ShieldCheck,
  bypass: ShieldOff,
};
export const MODES = Object.keys(MODE_ICONS) as Mode[];

export function ModePicker({ state, workspace }: Props) {
  const t = useStrings();
  const picked = useUi((ui) => ui.options.mode);
  const mode = state?.mode ?? picked ?? workspace?.mode;
  if (!mode) return null;
  const Icon = MODE_ICONS[mode];
  return (
    <Menu
      trigger={
        <Button tone="quiet" className={mode === "bypass" ? "red" : ""} title={t.settings.mode}>
          <Icon /> {t.modes[mode].label} <ChevronDown />
        </Button>
      }
    >
      {MODES.map((one) => (
        <MenuItem
          key={one}
          icon={MODE_ICONS[one]}
          {...t.modes[one]}
          checked={one === mode}
          onSelect={() => attempt(configure(state?.session_id ?? null, { mode: one }))}
        />
      ))}
    </Menu>
  );
}

export function ModelPicker({ state, workspace }: Props) {
  const t = useStrings();
  const picked = useUi((ui) => ui.options.model);
  const provider = state?.provider ?? workspace?.provider;
  const model = state?.model ?? picked ?? workspace?.model;
  const models = useQuery("model.list", provider ? { provider } : null).data?.models ?? [];
  if (!model) return null;
  return (
    <Menu
      trigger={
        <Button tone="quiet" className="shrink" title={t.settings.model}>
          <span className="clip">{model}</span> <ChevronDown />
        </Button>
      }
    >
      {models.map(({ name, context_window }) => (
        <MenuItem
          key={name}
          label={name}
          hint={t.chat.tokens(formatTokens(context_window))}
          checked={name === model}
          onSelect={() => attempt(configure(state?.session_id ?? null, { model: name }))}
        />
      ))}
      <MenuItem
        icon={Settings}
        label={t.composer.otherModel}
        onSelect={() => showDialog({ kind: "settings" })}
      />
    </Menu>
  );
}
