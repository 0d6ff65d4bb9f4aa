import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export type Call = [tool: string, input: object];

/** Strings are streamed, and a promise holds the stream until it resolves. */
type Stream = string | (string | Promise<void>)[];

export interface Reply {
  thinking?: Stream;
  text?: Stream;
  calls?: Call[];
  promptTokens?: number;
}

interface Message {
  role: string;
  content: unknown;
}

export function gate(): { opened: Promise<void>; open: () => void } {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}

export const bash = (command: string): Call => ["bash", { command }];
export const read = (path: string): Call => ["read", { path }];
export const write = (path: string, content: string): Call => ["write", { path, content }];
export const edit = (path: string, old_text: string, new_text: string): Call => [
  "edit",
  { path, old_text, new_text },
];

/** A Chat Completions server. It keeps no place in a script, so retries and parallel sessions need no care. */
export class Model {
  /** The messages of the latest request, as JSON. */
  lastRequest = "";
  lastAuthorization?: string;
  private readonly scripts = new Map<string, Reply[]>();
  private calls = 0;
  private readonly server = createServer((request, response) => {
    if (request.method !== "POST") return void response.writeHead(404).end();
    this.lastAuthorization = request.headers.authorization;
    void json(request).then((body) => this.answer((body as { messages: Message[] }).messages, response));
  });

  async start(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/v1`;
  }

  /** After a prompt that contains `words`, gives these replies in turn. */
  on(words: string, ...replies: Reply[]): void {
    this.scripts.set(words, replies);
  }

  private replyTo(messages: Message[]): Reply | undefined {
    let step = 0;
    for (const { role, content } of messages.toReversed()) {
      if (role === "assistant") step++;
      if (role !== "user") continue;
      const script = [...this.scripts].findLast(([words]) => JSON.stringify(content).includes(words));
      if (script) return script[1][step];
    }
  }

  private async answer(messages: Message[], response: ServerResponse): Promise<void> {
    this.lastRequest = JSON.stringify(messages);
    const reply = this.replyTo(messages);
    if (!reply) {
      return void response
        .writeHead(400)
        .end(JSON.stringify({ error: { message: "nothing is scripted for this" } }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    const send = (delta: object, finish_reason: string | null = null, usage?: object) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }], usage })}\n\n`);

    for (const [field, stream] of Object.entries({
      reasoning_content: reply.thinking,
      content: reply.text,
    })) {
      for (const part of [stream ?? []].flat()) {
        if (typeof part === "string") send({ [field]: part });
        else await part;
      }
    }
    reply.calls?.forEach(([name, input], index) => {
      const call = { index, id: `call_${this.calls++}`, type: "function" };
      send({ tool_calls: [{ ...call, function: { name, arguments: JSON.stringify(input) } }] });
    });
    const usage = { prompt_tokens: reply.promptTokens ?? 1200, completion_tokens: 80 };
    send({}, reply.calls ? "tool_calls" : "stop", usage);
    response.end("data: [DONE]\n\n");
  }
}
