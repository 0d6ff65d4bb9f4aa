import type { Capabilities, Methods, Notification, RpcError } from "@protocol";
import type { Host, Link } from "../host/host";
import { strings } from "../i18n";

export type Method = keyof Methods;
export type Params<M extends Method> = Methods[M]["params"];
export type Result<M extends Method> = Methods[M]["result"];

type Incoming = Notification | { id: string; result?: unknown; error?: RpcError };

export interface Listener {
  connected(server: Capabilities): void;
  disconnected(reason: string): void;
  notified(notification: Notification): void;
}

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 3000;

/** belay's own refusal, as against a failure to reach it. */
export class Refusal extends Error {
  readonly code: number;

  constructor({ message, code }: RpcError) {
    super(message);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** JSON-RPC over a host's link, which it reopens for as long as the page lives. */
export class Client {
  private link: Link | null = null;
  private server: Capabilities | null = null;
  private readonly pending = new Map<
    string,
    { resolve(result: unknown): void; reject(error: Error): void }
  >();
  // The desktop's engine outlives a reload, and may still answer the page before this one.
  private readonly idPrefix = Math.random().toString(36).slice(2);
  private nextId = 0;

  call<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    return new Promise((resolve, reject) => {
      if (!this.link) throw new Error(strings().connection.notConnected);
      const id = `${this.idPrefix}-${this.nextId++}`;
      const line = JSON.stringify({ jsonrpc: "2.0", id, method, params });
      const limit = this.server?.max_message_bytes ?? Infinity;
      if (new Blob([line]).size > limit) throw new Error(strings().connection.tooLarge(limit >> 20));
      this.pending.set(id, { resolve, reject });
      this.link.send(line);
    });
  }

  async run(host: Pick<Host, "connect">, listener: Listener): Promise<never> {
    for (let wait = FIRST_RETRY_MS; ; wait = Math.min(wait * 2, LONGEST_RETRY_MS)) {
      const reason = await this.serve(host, listener).then(() => {
        wait = FIRST_RETRY_MS;
        return "";
      }, messageOf);
      listener.disconnected(reason);
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  }

  /** Returns when a link that worked has closed. */
  private async serve(host: Pick<Host, "connect">, listener: Listener): Promise<void> {
    let open = true;
    let finish = () => {};
    const finished = new Promise<void>((resolve) => (finish = resolve));
    const link = await host.connect({
      line: (line) => this.receive(JSON.parse(line) as Incoming, listener),
      closed: () => {
        if (!open) return;
        open = false;
        this.drop();
        finish();
      },
    });
    if (open) this.link = link;
    this.server = await this.call("server.info", {});
    listener.connected(this.server);
    await finished;
  }

  private receive(message: Incoming, listener: Listener): void {
    if ("method" in message) return listener.notified(message);
    const request = this.pending.get(message.id);
    this.pending.delete(message.id);
    if (message.error) request?.reject(new Refusal(message.error));
    else request?.resolve(message.result);
  }

  private drop(): void {
    this.link = null;
    for (const request of this.pending.values()) request.reject(new Error(strings().connection.lost));
    this.pending.clear();
  }
}

export const rpc = new Client();
