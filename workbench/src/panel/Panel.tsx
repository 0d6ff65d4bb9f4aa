import type { SessionState } from "@protocol";
import { X } from "lucide-react";
import { Tabs } from "radix-ui";
import { useStrings } from "../i18n";
import { togglePanel, usePrefs, type PanelTab } from "../state/prefs";
import { IconButton } from "../ui/controls";
import { DiffTab } from "./DiffTab";
import "./panel.css";
import { PlanTab } from "./PlanTab";
import { TurnsTab } from "./TurnsTab";

const TABS = [
  ["plan", PlanTab],
  ["diff", DiffTab],
  ["turns", TurnsTab],
] as const;

export function Panel({ tab, state }: { tab: PanelTab; state: SessionState }) {
  const t = useStrings();
  return (
    <Tabs.Root asChild value={tab} onValueChange={(panel) => usePrefs.setState({ panel: panel as PanelTab })}>
      <section className="panel" aria-label={t.panel.label}>
        <div className="title-bar">
          <Tabs.List className="tabs grow">
            {TABS.map(([name]) => (
              <Tabs.Trigger key={name} value={name}>
                {t.panel[name]}
              </Tabs.Trigger>
            ))}
          </Tabs.List>
          <IconButton icon={X} label={t.close} onClick={togglePanel} />
        </div>
        {TABS.map(([name, Content]) => (
          <Tabs.Content key={name} value={name} className="panel-body">
            <Content state={state} />
          </Tabs.Content>
        ))}
      </section>
    </Tabs.Root>
  );
}
