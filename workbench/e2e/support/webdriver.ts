import { expect } from "@playwright/test";
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";
import { join } from "node:path";
import { ROOT } from "./belay";

const APP = process.env.BELAY_DESKTOP_BIN ?? join(ROOT, "desktop/target/debug/belay-desktop");

async function freePort(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return String(port);
}

/** The desktop window, through tauri-driver, which speaks plain WebDriver. */
export class DesktopWindow {
  private readonly helpers: ChildProcess[] = [];
  private url = "";

  async open(env: NodeJS.ProcessEnv): Promise<void> {
    const port = await freePort();
    const args = ["--port", port, "--native-port", await freePort()];
    await this.startHelper("openbox", [], env);
    await this.startHelper("tauri-driver", args, env);
    this.url = `http://127.0.0.1:${port}`;
    await expect(() => this.call("GET", "/status")).toPass();
    const capabilities = { alwaysMatch: { "tauri:options": { application: APP } } };
    const { sessionId } = await this.call<{ sessionId: string }>("POST", "/session", { capabilities });
    this.url += `/session/${sessionId}`;
  }

  /** As its close button does. Ending the WebDriver session is no stand-in: it races with the driver's own end. */
  close(): void {
    execFileSync("wmctrl", ["-F", "-c", "belay"]);
  }

  /** Each helper leads a process group, and the driver's holds whatever a failed test left of the app. */
  async dispose(): Promise<void> {
    for (const helper of this.helpers) {
      process.kill(-helper.pid!, "SIGKILL");
      await once(helper, "exit");
    }
  }

  run<T>(script: string): Promise<T> {
    return this.call("POST", "/execute/sync", { script, args: [] });
  }

  async shows(words: string): Promise<void> {
    await expect.poll(() => this.run<string>("return document.body.innerText")).toContain(words);
  }

  async click(label: string): Promise<void> {
    await this.act(
      `//button[not(@disabled)][contains(., '${label}') or @aria-label='${label}']`,
      "click",
      {},
    );
  }

  async type(text: string): Promise<void> {
    await this.act("//textarea", "value", { text });
  }

  async reload(): Promise<void> {
    await this.call("POST", "/refresh", {});
  }

  async screenshot(): Promise<Buffer> {
    return Buffer.from(await this.call<string>("GET", "/screenshot"), "base64");
  }

  private async startHelper(program: string, args: string[], env: NodeJS.ProcessEnv): Promise<void> {
    const helper = spawn(program, args, { env, stdio: "ignore", detached: true });
    await once(helper, "spawn");
    this.helpers.push(helper);
  }

  private async act(xpath: string, action: string, body: object): Promise<void> {
    await expect(async () => {
      const element = await this.call<object>("POST", "/element", { using: "xpath", value: xpath });
      await this.call("POST", `/element/${Object.values(element)[0]}/${action}`, body);
    }).toPass({ timeout: 30_000 });
  }

  private async call<T>(method: string, path: string, body?: object): Promise<T> {
    const response = await fetch(this.url + path, { method, body: JSON.stringify(body) });
    const { value } = (await response.json()) as { value: T };
    if (!response.ok) throw new Error(`${method} ${path}: ${JSON.stringify(value)}`);
    return value;
  }
}
