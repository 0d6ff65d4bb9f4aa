import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";

interface Props {
  open: boolean;
  onToggle: () => void;
  summary: ReactNode;
  children: ReactNode;
}

export function Fold({ open, onToggle, summary, children }: Props) {
  return (
    <>
      <button type="button" className="fold" aria-expanded={open} onClick={onToggle}>
        {summary}
        <ChevronRight className="chevron" />
      </button>
      {open && children}
    </>
  );
}
