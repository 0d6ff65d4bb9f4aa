import { Box, Cpu, Keyboard, ListChecks, Palette, Plug, ShieldCheck, Trash2 } from "lucide-react";
import { Tabs } from "radix-ui";
import type { ReactNode } from "react";
import { MODES } from "../composer/pickers";
import { host } from "../host";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { useQuery } from "../rpc/useQuery";
import { KEYS } from "../shortcuts";
import { invalidate } from "../state/connection";
import { usePrefs } from "../state/prefs";
import { Button, Choices, Empty, ErrorText, IconButton, Notes } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { useAction } from "../ui/useAction";
import { useNow } from "../ui/useNow";
import { ModelForm } from "./ModelForm";
import { saveSetting, useSettings } from "./useSettings";

const BACKENDS = ["native", "container", "off"] as const;
const MCP_POLL_MS = 2000;

export function SettingsDialog({ workspace, sessionId }: { workspace?: string; sessionId: string | null }) {
  const { settings: t, modes } = useStrings();
  const { settings } = useSettings(workspace);
  const laterSessions = `${t.fromNextSession} ${settings ? t.savedIn(settings.file) : ""}`;
  const choice = (name: string, label: string, options: ChoiceProps["options"]) => (
    <SettingChoice workspace={workspace} name={name} label={label} options={options} />
  );
  const modeOptions = MODES.map((value) => ({ value, ...modes[value] }));
  const backendOptions = BACKENDS.map((value) => ({ value, ...t.backends[value] }));
  const pages: [typeof Cpu, title: string, effect: string, ReactNode][] = [
    [Cpu, t.model, laterSessions, <ModelForm workspace={workspace} submitLabel={t.save} />],
    [ShieldCheck, t.mode, laterSessions, choice("permissions.mode", t.mode, modeOptions)],
    [Box, t.sandbox, laterSessions, choice("sandbox.backend", t.sandbox, backendOptions)],
    [ListChecks, t.rules, t.rulesEffect, <Rules workspace={workspace} />],
    [Plug, t.mcp, t.mcpEffect, <McpServers sessionId={sessionId} />],
    [Palette, t.appearance, t.atOnce, <Appearance />],
    [Keyboard, t.shortcuts, "", <Shortcuts />],
  ];
  return (
    <Dialog title={t.title} className="settings">
      <Tabs.Root defaultValue="0" orientation="vertical" className="settings-layout">
        <Tabs.List className="tabs">
          {pages.map(([Icon, title], index) => (
            <Tabs.Trigger key={index} value={String(index)}>
              <Icon /> {title}
            </Tabs.Trigger>
          ))}
        </Tabs.List>
        {pages.map(([, title, effect, page], index) => (
          <Tabs.Content key={index} value={String(index)} className="settings-page">
            <div>
              <h3>{title}</h3>
              <small>{effect}</small>
            </div>
            {index === 0 && <Notes lines={settings?.notices ?? []} />}
            {page}
          </Tabs.Content>
        ))}
      </Tabs.Root>
    </Dialog>
  );
}

interface ChoiceProps {
  workspace?: string;
  name: string;
  label: string;
  options: { value: string; label: string; hint: string }[];
}

function SettingChoice({ workspace, name, label, options }: ChoiceProps) {
  const t = useStrings().settings;
  const { settings, error } = useSettings(workspace);
  const saving = useAction();
  const override = settings?.overriddenBy(name);
  return (
    <>
      <Choices
        label={label}
        look="cards"
        value={settings?.text(name) ?? ""}
        options={options}
        onChange={(value) => saving.run(() => saveSetting(name, value).then(invalidate))}
      />
      <Notes lines={override ? [t.overridden(override)] : []} />
      <ErrorText>{saving.error ?? error}</ErrorText>
    </>
  );
}

function Rules({ workspace }: { workspace?: string }) {
  const t = useStrings().settings;
  const { data, error } = useQuery("rule.list", workspace ? { workspace } : null);
  const removing = useAction();
  if (error) return <ErrorText>{error}</ErrorText>;
  if (!workspace || !data?.rules.length) return <Empty icon={ListChecks}>{t.noRules}</Empty>;
  return (
    <>
      <ul className="card entries">
        {data.rules.map((rule) => (
          <li key={rule}>
            <code className="grow">{rule}</code>
            <IconButton
              icon={Trash2}
              label={t.removeRule(rule)}
              onClick={() =>
                removing.run(() => rpc.call("rule.remove", { workspace, rule }).then(invalidate))
              }
            />
          </li>
        ))}
      </ul>
      <ErrorText>{removing.error}</ErrorText>
    </>
  );
}

function McpServers({ sessionId }: { sessionId: string | null }) {
  const t = useStrings().settings;
  const { data, error } = useQuery(
    "mcp.status",
    sessionId ? { session_id: sessionId } : null,
    useNow(MCP_POLL_MS),
  );
  if (error) return <ErrorText>{error}</ErrorText>;
  if (!data?.servers.length) return <Empty icon={Plug}>{sessionId ? t.noMcp : t.mcpNeedsSession}</Empty>;
  const colours = { connecting: "", ready: "green", failed: "red" };
  return (
    <ul className="card entries">
      {data.servers.map((server) => (
        <li key={server.name}>
          <div className="grow">
            <p>{server.name}</p>
            <small>{server.error ?? t.toolCount(server.tools)}</small>
          </div>
          <span className={`badge ${colours[server.state]}`}>{t.mcpStates[server.state]}</span>
        </li>
      ))}
    </ul>
  );
}

function Appearance() {
  const t = useStrings().settings;
  const prefs = usePrefs();
  const asking = useAction();
  const tryNotification = async () => {
    if (!(await host.allowNotifications())) throw new Error(t.notificationsBlocked);
    host.notify("belay", t.notificationsWork);
  };
  return (
    <>
      <ul className="card entries">
        <li>
          <span className="grow">{t.theme}</span>
          <Choices
            label={t.theme}
            look="segmented"
            value={prefs.theme}
            options={(["system", "light", "dark"] as const).map((value) => ({
              value,
              label: t.themes[value],
            }))}
            onChange={(theme) => usePrefs.setState({ theme })}
          />
        </li>
        <li>
          <span className="grow">{t.language}</span>
          <Choices
            label={t.language}
            look="segmented"
            value={prefs.language}
            options={[
              { value: "system", label: t.themes.system },
              { value: "en", label: "English" },
              { value: "zh", label: "中文" },
            ]}
            onChange={(language) => usePrefs.setState({ language })}
          />
        </li>
        <li>
          <label className="grow check">
            <input
              type="checkbox"
              checked={prefs.notifications}
              onChange={() => usePrefs.setState({ notifications: !prefs.notifications })}
            />
            {t.notifications}
          </label>
          <Button disabled={!prefs.notifications} onClick={() => asking.run(tryNotification)}>
            {t.allowNotifications}
          </Button>
        </li>
      </ul>
      <ErrorText>{asking.error}</ErrorText>
    </>
  );
}

function Shortcuts() {
  const t = useStrings().keys;
  return (
    <ul className="card entries">
      {(Object.keys(KEYS) as (keyof typeof KEYS)[]).map((action) => (
        <li key={action}>
          <span className="grow">{t[action]}</span>
          <kbd>{KEYS[action]}</kbd>
        </li>
      ))}
    </ul>
  );
}
