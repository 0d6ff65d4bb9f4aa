import { flushSync } from "react-dom";
import { togglePanel, toggleSidebar, usePrefs } from "./state/prefs";
import { selectSession, showDialog, useUi } from "./state/ui";

const mac = navigator.userAgent.includes("Mac");
const MOD = mac ? "⌘" : "Ctrl+";

export const KEYS = {
  newTask: `${MOD}${mac ? "⇧" : "Shift+"}O`,
  search: `${MOD}K`,
  sidebar: `${MOD}B`,
  panel: `${MOD}J`,
  settings: `${MOD},`,
  approval: mac ? "⌥A" : "Alt+A",
  steer: `${MOD}Enter`,
  stop: "Esc",
};

export function focusOn(id: "composer" | "search" | "approval"): void {
  document.getElementById(id)?.focus();
}

export function newTask(): void {
  flushSync(() => selectSession(null));
  focusOn("composer");
}

/** Safari ends a composition before it sends the Enter that ended it, and marks that key with code 229. */
export function composing(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === 229;
}

function actionFor(event: KeyboardEvent): (() => void) | undefined {
  if (event.altKey) {
    const waiting = event.code === "KeyA" && !event.ctrlKey && document.getElementById("approval");
    return waiting ? () => focusOn("approval") : undefined;
  }
  if (!(mac ? event.metaKey : event.ctrlKey)) return;
  switch (`${event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}`) {
    case "shift+o":
      return newTask;
    case "b":
      return toggleSidebar;
    case "j":
      return togglePanel;
    case ",":
      return () => showDialog({ kind: "settings" });
    case "k":
      return () => {
        flushSync(() => usePrefs.setState({ sidebar: true }));
        focusOn("search");
      };
  }
}

export function onShortcut(event: KeyboardEvent): void {
  const action = useUi.getState().dialog ? undefined : actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}
