export interface Link {
  send(line: string): void;
}

export interface LinkEvents {
  line(line: string): void;
  closed(): void;
}

/** All that differs between a browser tab and the desktop window. */
export interface Host {
  kind: "browser" | "desktop";
  connect(events: LinkEvents): Promise<Link>;
  /** The system's own dialog, where the host has one. */
  pickFolder?: () => Promise<string | null>;
  allowNotifications(): Promise<boolean>;
  notify(title: string, body: string): void;
  openLink(url: string): void;
}
