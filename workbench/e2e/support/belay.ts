import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";

export const ROOT = resolve(import.meta.dirname, "../../..");
export const BINARY = resolve(process.env.BELAY_BIN ?? join(ROOT, "target/debug/belay"));

/** The real binary, with a scratch home and a scratch git repository. */
export class Belay {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "belay-")));
  readonly home = join(this.root, ".belay");
  readonly workspace = join(this.root, "orchard");
  readonly env = { PATH: process.env.PATH, HOME: this.root, BELAY_HOME: this.home };
  url = "";
  private process?: ChildProcess;

  constructor() {
    mkdirSync(this.home, { mode: 0o700 });
    this.write("greeting.txt", "hello\nworld\n");
    this.git("init", "--initial-branch=main");
    this.git("config", "user.name", "Test");
    this.git("config", "user.email", "test@example.com");
    this.commit();
  }

  /** `extra` is TOML that starts inside `[model]`. */
  configure(baseUrl: string, mode: string, extra = 'name = "scripted"', window = 200_000): void {
    const model = `[model]\nprovider = "openai-compatible"\nbase_url = "${baseUrl}"\ncontext_window = ${window}\n${extra}`;
    writeFileSync(join(this.home, "config.toml"), `${model}\n\n[permissions]\nmode = "${mode}"\n`);
  }

  config(): string {
    return readFileSync(join(this.home, "config.toml"), "utf8");
  }

  git(...args: string[]): string {
    return execFileSync("git", args, { cwd: this.workspace, env: this.env, encoding: "utf8" });
  }

  commit(): void {
    this.git("add", ".");
    this.git("commit", "--quiet", "--message", "Add files");
  }

  write(path: string, content: string): void {
    const file = join(this.workspace, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
  }

  read(path: string): string | null {
    const file = join(this.workspace, path);
    return existsSync(file) ? readFileSync(file, "utf8") : null;
  }

  async start(): Promise<void> {
    const args = ["web", "--no-open", "--port", "0", "--assets", join(ROOT, "workbench/dist")];
    const child = spawn(BINARY, args, {
      cwd: this.workspace,
      env: this.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.process = child;
    await once(child, "spawn");
    for await (const line of createInterface(child.stdout)) {
      this.url = line;
      return;
    }
    throw new Error("belay web ended without printing its address");
  }

  async kill(): Promise<void> {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
  }

  async remove(): Promise<void> {
    await this.kill();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
