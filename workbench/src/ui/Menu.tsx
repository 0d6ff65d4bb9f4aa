import { Check, type LucideIcon } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import type { ReactNode } from "react";

interface MenuProps {
  trigger: ReactNode;
  align?: "start" | "end";
  children: ReactNode;
}

export function Menu({ trigger, align = "start", children }: MenuProps) {
  return (
    // A modal menu injects a style element, which the content security policy forbids.
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>{trigger}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content className="popup menu" align={align} sideOffset={6} collisionPadding={8}>
          {children}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}

interface ItemProps {
  icon?: LucideIcon;
  label: string;
  hint?: string;
  /** Set on every item of a menu that picks one value. */
  checked?: boolean;
  onSelect: () => void;
}

export function MenuItem({ icon: Icon, label, hint, checked, onSelect }: ItemProps) {
  const role = checked === undefined ? "menuitem" : "menuitemradio";
  return (
    <DropdownMenu.Item className="menu-item" role={role} aria-checked={checked} onSelect={onSelect}>
      {Icon && <Icon />}
      <span className="grow">
        {label}
        {hint && <small>{hint}</small>}
      </span>
      {checked && <Check />}
    </DropdownMenu.Item>
  );
}
