import { PanelLeft } from "lucide-react";
import type { ReactNode } from "react";
import { useStrings } from "../i18n";
import { KEYS } from "../shortcuts";
import { toggleSidebar } from "../state/prefs";
import { IconButton } from "./controls";

export function TitleBar({ children }: { children?: ReactNode }) {
  const t = useStrings();
  return (
    <header className="title-bar">
      <IconButton icon={PanelLeft} label={t.keys.sidebar} keys={KEYS.sidebar} onClick={toggleSidebar} />
      {children}
    </header>
  );
}
