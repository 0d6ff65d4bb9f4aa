import type { JsonValue } from "@protocol";
import { rpc } from "../rpc/client";
import { useQuery } from "../rpc/useQuery";

export interface SettingsView {
  file: string;
  notices: string[];
  text: (key: string) => string;
  /** Where a value comes from, when that outranks the user's config. */
  overriddenBy: (key: string) => string | undefined;
}

export function useSettings(workspace?: string): { settings?: SettingsView; error?: string } {
  const { data, error } = useQuery("settings.get", { workspace });
  if (!data) return { error };
  const find = (key: string) => data.settings.find((setting) => setting.key === key);
  const settings: SettingsView = {
    file: data.user_config,
    notices: data.notices,
    text(key) {
      const value = find(key)?.value;
      return typeof value === "string" ? value : "";
    },
    overriddenBy(key) {
      const source = find(key)?.source;
      return source === "default" || source?.includes(data.user_config) ? undefined : source;
    },
  };
  return { settings };
}

export async function saveSetting(key: string, value: JsonValue): Promise<void> {
  await rpc.call("settings.set", { key, value });
}
