import { Channel, invoke } from "@tauri-apps/api/core";
import { open } from "@tauri-apps/plugin-dialog";
import { requestPermission, sendNotification } from "@tauri-apps/plugin-notification";
import { openUrl } from "@tauri-apps/plugin-opener";
import type { Host } from "./host";

export const desktop: Host = {
  kind: "desktop",
  async connect(events) {
    const page = new Channel<string | null>((line) => (line === null ? events.closed() : events.line(line)));
    await invoke("connect", { page });
    // Commands may overtake each other, so each line waits for the one before.
    let sent: Promise<unknown> = Promise.resolve();
    return {
      send(line) {
        sent = sent.then(() => invoke("send", { line })).catch(() => events.closed());
      },
    };
  },
  pickFolder: () => open({ directory: true }),
  allowNotifications: async () => (await requestPermission()) === "granted",
  notify: (title, body) => sendNotification({ title, body }),
  openLink: (url) => void openUrl(url),
};
