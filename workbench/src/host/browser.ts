import type { Host } from "./host";

/** Moves the token out of the address bar, into storage that lasts as long as the tab. */
function token(): string {
  const fresh = new URLSearchParams(location.hash.slice(1)).get("token");
  if (fresh) {
    sessionStorage.setItem("token", fresh);
    history.replaceState(null, "", location.pathname);
  }
  return sessionStorage.getItem("token") ?? "";
}

export const browser: Host = {
  kind: "browser",
  connect: (events) =>
    new Promise((resolve, reject) => {
      const query = new URLSearchParams({ token: token() });
      const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/rpc?${query}`);
      // A browser never says why a WebSocket was refused.
      socket.onclose = () => reject(new Error());
      socket.onmessage = (message: MessageEvent<string>) => events.line(message.data);
      socket.onopen = () => {
        socket.onclose = () => events.closed();
        resolve(socket);
      };
    }),
  allowNotifications: async () => (await Notification.requestPermission()) === "granted",
  notify(title, body) {
    if (Notification.permission === "granted") new Notification(title, { body }).onclick = () => focus();
  },
  openLink: (url) => void open(url, "_blank", "noopener,noreferrer"),
};
