import type { ProviderInfo } from "@protocol";
import { useState } from "react";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { useQuery } from "../rpc/useQuery";
import { invalidate } from "../state/connection";
import { Button, ErrorText } from "../ui/controls";
import { useAction } from "../ui/useAction";
import "./settings.css";
import { saveSetting, useSettings, type SettingsView } from "./useSettings";

export function ModelForm({ workspace, submitLabel }: { workspace?: string; submitLabel: string }) {
  const { settings, error } = useSettings(workspace);
  const providers = useQuery("provider.list", {});
  if (!settings || !providers.data) return <ErrorText>{error ?? providers.error}</ErrorText>;
  return <Fields settings={settings} providers={providers.data.providers} submitLabel={submitLabel} />;
}

interface Props {
  settings: SettingsView;
  providers: ProviderInfo[];
  submitLabel: string;
}

function Fields({ settings, providers, submitLabel }: Props) {
  const t = useStrings().settings;
  const savedProvider = settings.text("model.provider");
  // A model, an address and a key belong to one provider, and never follow a switch to another.
  const valuesFor = (provider: string) => {
    const saved = (key: string) => (provider === savedProvider ? settings.text(key) : "");
    return { provider, model: saved("model.name"), baseUrl: saved("model.base_url"), key: "" };
  };
  const [form, setForm] = useState(() =>
    valuesFor(
      savedProvider || ((providers.find((one) => one.key_env && one.has_key) ?? providers[0])?.name ?? ""),
    ),
  );
  const [saved, setSaved] = useState<typeof form>();
  const { busy, error, run } = useAction();
  const provider = providers.find((one) => one.name === form.provider);
  const models = useQuery("model.list", { provider: form.provider }).data?.models ?? [];
  const override = settings.overriddenBy("model.provider") ?? settings.overriddenBy("model.name");

  async function save() {
    if (form.key.trim()) await rpc.call("provider.login", { provider: form.provider, key: form.key.trim() });
    if (form.provider !== savedProvider) await saveSetting("model.api_key_env", null);
    // First, because a change of provider drops the model and the address.
    await saveSetting("model.provider", form.provider);
    await saveSetting("model.base_url", form.baseUrl.trim() || null);
    await saveSetting("model.name", form.model.trim() || null);
    const cleared = { ...form, key: "" };
    setForm(cleared);
    setSaved(cleared);
  }

  const bind = (field: "model" | "baseUrl" | "key") => ({
    value: form[field],
    spellCheck: false,
    autoComplete: "off",
    onChange: (event: { target: { value: string } }) => setForm({ ...form, [field]: event.target.value }),
  });

  return (
    <form
      className="form"
      onSubmit={(event) => {
        event.preventDefault();
        run(() => save().finally(invalidate));
      }}
    >
      <label>
        {t.provider}
        <select value={form.provider} onChange={(event) => setForm(valuesFor(event.target.value))}>
          {providers.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
      <label>
        {t.model}
        <input
          list="models"
          required={!provider?.default_model}
          placeholder={provider?.default_model ?? ""}
          {...bind("model")}
        />
      </label>
      <datalist id="models">
        {models.map(({ name }) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      {(provider?.needs_base_url || valuesFor(form.provider).baseUrl) && (
        <label className="wide">
          {t.baseUrl}
          <input type="url" required={provider?.needs_base_url} {...bind("baseUrl")} />
        </label>
      )}
      {(provider?.key_env || provider?.needs_base_url) && (
        <label className="wide">
          {t.key}
          <input
            type="password"
            placeholder={provider.has_key && provider.key_env ? t.keyIsSet : ""}
            {...bind("key")}
          />
          <small>{t.keyHint(provider.key_env)}</small>
        </label>
      )}
      <div className="wide">
        {override && <small className="amber">{t.overridden(override)}</small>}
        <ErrorText>{error}</ErrorText>
      </div>
      <div className="wide form-foot">
        <small role="status">{saved === form && t.saved}</small>
        <Button type="submit" tone="primary" disabled={busy}>
          {submitLabel}
        </Button>
      </div>
    </form>
  );
}
