import stripAnsi from "strip-ansi";
import { useStrings } from "../i18n";

/** With `tail`, the box stays scrolled to its end as text arrives. */
export function Output({ text, tail }: { text: string; tail?: boolean }) {
  const t = useStrings();
  return (
    <div className={tail ? "output tail" : "output"} tabIndex={0}>
      <pre>{stripAnsi(text).trimEnd() || t.chat.noOutput}</pre>
    </div>
  );
}
