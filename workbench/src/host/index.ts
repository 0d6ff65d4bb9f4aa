import { isTauri } from "@tauri-apps/api/core";
import { browser } from "./browser";
import { desktop } from "./desktop";

export const host = isTauri() ? desktop : browser;
