import stripAnsi from "strip-ansi";
import { useStrings } from "../i18n";
import { LongText } from "../ui/LongText";

/** With `tail`, the box stays scrolled to its end as text arrives. */
export function Output({ text, tail }: { text: string; tail?: boolean }) {
  const t = useStrings();
  return (
    <div className={tail ? "output tail" : "output"} tabIndex={0}>
      <pre>
        <LongText text={stripAnsi(text).replace(/\r\n?/g, "\n").trimEnd() || t.chat.noOutput} />
      </pre>
    </div>
  );
}
