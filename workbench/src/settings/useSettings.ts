import type { JsonValue, Settings } from "@protocol";
import { rpc } from "../rpc/client";
import { useQuery } from "../rpc/useQuery";

/** With no workspace at all, belay would read the one that it was started in. */
const NO_PROJECT = "/";

export interface SettingsView {
  file: string;
  notices: string[];
  text: (key: string) => string;
  /** Where a value comes from, when that outranks the user's config. */
  overriddenBy: (key: string) => string | undefined;
}

export function useSettings(workspace?: string): { settings?: SettingsView; error?: string } {
  // Forms show the user's own values, so that saving never copies a folder's settings into them.
  const { data, error } = useQuery("settings.get", { workspace: NO_PROJECT });
  const here = useQuery("settings.get", workspace ? { workspace } : null).data ?? data;
  if (!data || !here) return { error };
  const find = (key: string, { settings }: Settings) => settings.find((setting) => setting.key === key);
  const settings: SettingsView = {
    file: data.user_config,
    notices: here.notices,
    text(key) {
      const value = find(key, data)?.value;
      return typeof value === "string" ? value : "";
    },
    overriddenBy(key) {
      const source = find(key, here)?.source;
      return source === "default" || source?.includes(data.user_config) ? undefined : source;
    },
  };
  return { settings };
}

export async function saveSetting(key: string, value: JsonValue): Promise<void> {
  await rpc.call("settings.set", { key, value });
}
