import clsx from "clsx";
import { Check, CircleAlert, Copy, LoaderCircle, type LucideIcon } from "lucide-react";
import { useState, type ComponentProps, type ReactNode } from "react";
import { useStrings } from "../i18n";
import { attempt } from "../state/ui";
import { Sentence } from "./Sentence";

const COPIED_MS = 1500;

type ButtonProps = ComponentProps<"button">;

export function Button({
  tone,
  className,
  ...rest
}: ButtonProps & { tone?: "primary" | "danger" | "quiet" }) {
  return <button type="button" className={clsx("button", tone, className)} {...rest} />;
}

interface IconButtonProps extends ButtonProps {
  icon: LucideIcon;
  label: string;
  keys?: string;
}

export function IconButton({ icon: Icon, label, keys, className, ...rest }: IconButtonProps) {
  const title = keys ? `${label} (${keys})` : label;
  return (
    <button
      type="button"
      className={clsx("icon-button", className)}
      aria-label={label}
      title={title}
      {...rest}
    >
      <Icon />
    </button>
  );
}

export function CopyButton({ text }: { text: string }) {
  const t = useStrings();
  const [copied, setCopied] = useState(false);
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  };
  return <IconButton icon={copied ? Check : Copy} label={t.copy} onClick={() => attempt(copy())} />;
}

export function Spinner() {
  return <LoaderCircle className="spin" />;
}

export function ErrorText({ children }: { children?: string | null }) {
  if (!children) return null;
  return (
    <p className="callout error" role="alert">
      <CircleAlert />
      <Sentence text={children} />
    </p>
  );
}

export function Notes({ lines }: { lines: string[] }) {
  if (lines.length === 0) return null;
  return (
    <p className="callout warning notes" tabIndex={0}>
      <CircleAlert />
      <Sentence text={lines.join("\n")} />
    </p>
  );
}

export function Empty({ icon: Icon, children }: { icon: LucideIcon; children: ReactNode }) {
  return (
    <div className="empty">
      <Icon />
      <p>{children}</p>
    </div>
  );
}

interface ChoicesProps<T> {
  label: string;
  /** `segmented` is one compact row; `cards` has room for hints. */
  look: "segmented" | "cards";
  value: T;
  options: { value: T; label: string; hint?: string }[];
  onChange: (value: T) => void;
}

export function Choices<T extends string>({ label, look, value, options, onChange }: ChoicesProps<T>) {
  return (
    <div className={look} role="radiogroup" aria-label={label}>
      {options.map((option) => (
        <label key={option.value}>
          <input
            type="radio"
            name={label}
            checked={option.value === value}
            onChange={() => onChange(option.value)}
          />
          <span>{option.label}</span>
          {option.hint && <small>{option.hint}</small>}
        </label>
      ))}
    </div>
  );
}
