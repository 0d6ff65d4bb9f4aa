import clsx from "clsx";
import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import { useState, type ReactNode } from "react";
import { useStrings } from "../i18n";
import { showDialog } from "../state/ui";
import { Button, IconButton } from "./controls";

interface Props {
  title: string;
  className?: string;
  /** The button that does it. Cancel comes with it. */
  action?: ReactNode;
  children: ReactNode;
}

export function Dialog({ title, className, action, children }: Props) {
  const t = useStrings();
  const [opener] = useState(document.activeElement);
  const close = () => showDialog(null);
  return (
    <Radix.Root open onOpenChange={close}>
      <Radix.Portal>
        {/* Radix's own overlay injects a style element, which the content security policy forbids. */}
        <div className="overlay">
          <Radix.Content
            className={clsx("dialog", className)}
            aria-describedby={undefined}
            onOpenAutoFocus={(event) => {
              event.preventDefault();
              (event.target as HTMLElement).focus();
            }}
            onCloseAutoFocus={() => opener instanceof HTMLElement && opener.focus()}
          >
            <div className="dialog-head">
              <Radix.Title>{title}</Radix.Title>
              <IconButton icon={X} label={t.close} onClick={close} />
            </div>
            <div className="dialog-body">{children}</div>
            {action && (
              <div className="dialog-foot">
                <Button onClick={close}>{t.cancel}</Button>
                {action}
              </div>
            )}
          </Radix.Content>
        </div>
      </Radix.Portal>
    </Radix.Root>
  );
}
