import { usePrefs, type Prefs } from "../state/prefs";
import { en, type Strings } from "./en";
import { zh } from "./zh";

function pick({ language }: Prefs): Strings {
  return (language === "system" ? navigator.language : language).startsWith("zh") ? zh : en;
}

export function useStrings(): Strings {
  return usePrefs(pick);
}

export function strings(): Strings {
  return pick(usePrefs.getState());
}
