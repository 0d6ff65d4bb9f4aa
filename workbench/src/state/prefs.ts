import { create } from "zustand";
import { persist } from "zustand/middleware";

export type PanelTab = "plan" | "diff" | "turns";

export interface Prefs {
  theme: "system" | "light" | "dark";
  language: "system" | "en" | "zh";
  notifications: boolean;
  sidebar: boolean;
  panel: PanelTab | null;
  /** Where a new task starts. */
  workspace: string | null;
}

export const usePrefs = create<Prefs>()(
  persist(
    (): Prefs => ({
      theme: "system",
      language: "system",
      notifications: true,
      sidebar: true,
      panel: null,
      workspace: null,
    }),
    { name: "prefs", version: 1 },
  ),
);

export function toggleSidebar(): void {
  usePrefs.setState(({ sidebar }) => ({ sidebar: !sidebar }));
}

export function togglePanel(): void {
  usePrefs.setState(({ panel }) => ({ panel: panel ? null : "diff" }));
}
