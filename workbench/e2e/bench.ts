import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { BINARY, type Belay } from "./support/belay";
import { bash, read, type Call } from "./support/model";
import { printHeading, Stopwatch } from "./support/stopwatch";
import { expect, test as base } from "./support/workbench";

const SESSIONS = 5000;
const STEPS = 20_000;
const MB = 1 << 20;
/** Long enough for the caret to stop blinking, and for the browser to tidy up. */
const REST_MS = 20_000;
const IDLE_MS = 10_000;
const TREE = resolve(process.env.BENCH_TREE ?? "/usr");

const test = base.extend<{ watch: Stopwatch }>({
  watch: async ({ page }, use) => {
    const watch = new Stopwatch(page);
    await watch.watchForFreezes();
    await use(watch);
  },
});

test.beforeAll(printHeading);

function repeat(count: number, make: (n: number) => string): string {
  return Array.from({ length: count }, (_, n) => make(n)).join("");
}

/** The mock keeps up with the engine, and syncs would only slow what the page has to follow. */
function useMock(belay: Belay, steps: object[]): void {
  const script = join(belay.root, "script.json");
  writeFileSync(script, JSON.stringify({ version: 1, steps }));
  const config = `[model]\nprovider = "mock"\nbase_url = "${script}"\n[durable]\nflush = "buffered"\n`;
  writeFileSync(join(belay.home, "config.toml"), `${config}[session]\nmax_steps = ${2 * STEPS}\n`);
}

async function createSessions(belay: Belay): Promise<void> {
  const server = spawn(BINARY, ["serve", "--stdio"], { env: belay.env, stdio: ["pipe", "pipe", "inherit"] });
  const answers = createInterface(server.stdout)[Symbol.asyncIterator]();
  async function call(method: string, params: object): Promise<object> {
    server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })}\n`);
    const line = (await answers.next()).value as string;
    return (JSON.parse(line) as { result?: object }).result ?? Promise.reject(new Error(line));
  }
  for (let n = 0; n < SESSIONS; n++) {
    const session = await call("session.create", { workspace: belay.workspace });
    const prompt = `Small task ${n}\nabout the quince${n}tree`;
    const { turn_id } = (await call("turn.start", { ...session, prompt })) as { turn_id: number };
    await call("turn.wait", { ...session, turn_id });
    await call("session.close", session);
  }
  server.stdin.end();
  await once(server, "exit");
}

test("many sessions", async ({ app, belay, page, watch, browser }) => {
  useMock(belay, [{ text: "Done." }]);
  await createSessions(belay);
  await belay.start();
  await watch.time("A cold page load, until it lists 5,000 sessions", async () => {
    await page.goto(belay.url, { waitUntil: "commit" });
    await watch.drawn(".session-link");
  });
  await app.button(belay.workspace).click();
  await watch.scroll("Scroll them", page.locator(".session-list"), 1);
  await page.keyboard.press("Control+k");
  await watch.time("Search their text", async () => {
    await page.keyboard.insertText("quince1234tree");
    await watch.drawn(".session-link", "quince1234tree");
  });
  await page.keyboard.press("Control+a");
  await watch.type("Type a search");

  const devtools = await browser.newBrowserCDPSession();
  const cpuSeconds = async () =>
    (await devtools.send("SystemInfo.getProcessInfo")).processInfo.reduce((sum, one) => sum + one.cpuTime, 0);
  await page.locator("#search").clear();
  await app.composer.focus();
  await sleep(REST_MS);
  await watch.time("Idle for 10 s: CPU of all of Chromium's processes", async () => {
    const before = await cpuSeconds();
    await sleep(IDLE_MS);
    return 1000 * ((await cpuSeconds()) - before);
  });
});

test("a long session", async ({ app, belay, page, watch }) => {
  const steps = Array.from({ length: STEPS }, (_, n) => ({
    text: `Step **${n}** looks for \`word\` in:\n\n- the sources\n- the tests`,
    calls: [
      n % 50
        ? { name: "read", arguments: { path: `src/${n - (n % 50)}.txt`, end_line: n } }
        : { name: "write", arguments: { path: `src/${n}.txt`, content: `step ${n}\n` } },
    ],
  }));
  useMock(belay, [...steps, { text: "The end." }]);
  await belay.start();
  await page.goto(belay.url);
  await app.button(belay.workspace).click();
  await page.keyboard.press("Control+j");
  await watch.time("Watch a turn of 20,000 steps, with its diff open", async () => {
    await app.send("long task");
    await watch.drawn(".markdown");
    await watch.type("Type during a turn of 20,000 steps");
    await watch.drawn(".turn-end", "Worked for");
  });
  await app.newTask();
  await page.keyboard.press("Control+j");
  await page.reload();
  await watch.click("Open that session", app.session("long task"), ".markdown", "The end.");
  await watch.scroll("Scroll back through it", app.chat, -1);
  await watch.click("Open its diff", app.button("Toggle plan and diff"), ".diff-list .line");
});

test("large diffs", async ({ app, model, belay, page, watch }) => {
  const source = (word: string, lines: number) =>
    repeat(lines, (n) => `export const ${word}${n} = compute("${word}", ${n}); // note\n`);
  const changes: [string, files: number, content: (word: string) => string][] = [
    ["20,000 lines", 20, (word) => source(word, 500)],
    ["a 1 MB line", 1, (word) => `${source(word, MB / 50).replaceAll("\n", " ")}\n`],
  ];
  model.on("hello", { text: "Hello." });
  model.on(
    "generate",
    { calls: [bash("for n in $(seq 10000); do echo let n = $n > $n.ts; done")] },
    { text: "Made." },
  );
  await app.open();
  await app.send("hello");
  await app.finished("Hello.");
  await page.keyboard.press("Control+j");
  for (const [name, files, content] of changes) {
    for (let n = 0; n < files; n++) belay.write(`src/${n}.ts`, content(`before${files}x`));
    belay.commit();
    for (let n = 0; n < files; n++) belay.write(`src/${n}.ts`, content("after"));
    await watch.click(`Open a diff of ${name}`, page.getByLabel("Uncommitted"), ".line", `before${files}x0`);
    await watch.scroll("Scroll it", page.locator(".diff-list"), 1);
    await page.getByLabel("This turn", { exact: true }).check();
  }

  await page.keyboard.press("Control+j");
  await app.send("generate");
  await app.finished("Made.");
  await watch.click("Open a diff of 10,000 files", app.button("Review the changes"), ".diff-list .line");
  await watch.scroll("Scroll it", page.locator(".diff-list"), 1);
  const rewind = app.button("Rewind to before this turn").last();
  await watch.click("Preview their rewind", rewind, ".dialog label", ".ts");
});

test("large texts", async ({ app, model, page, watch }) => {
  const section = (n: number) => `## Part ${n}\n\nSome **bold** words, and \`code\`.\n\n- one\n- two\n\n`;
  const answers = {
    prose: repeat(MB / 60, section),
    "one code block": `\`\`\`ts\n${repeat(MB / 40, (n) => `export const n${n} = compute(${n});\n`)}\`\`\`\n`,
    "one table": `| n | text |\n| - | - |\n${repeat(MB / 40, (n) => `| ${n} | some **bold** words in it |\n`)}`,
  };
  await app.open("auto", 'name = "scripted"', 10_000_000);
  for (const [name, text] of Object.entries(answers)) {
    await app.composer.fill(name);
    const pieces = `${text}\nThe end.`.match(/[^]{1,1000}/g)!;
    // A thousand characters every 3 ms.
    model.on(name, { text: pieces.flatMap((piece, n) => [sleep(3 * n), piece]) });
    await watch.time(`Stream 1 MB of ${name} in 3 s`, async () => {
      await page.keyboard.press("Enter");
      await watch.drawn(".markdown");
      await watch.type(`Type while ${name} streams`);
      await watch.drawn(".turn-end", "Worked for");
    });
    await app.newTask();
    await watch.click("Open that session", app.session(name), ".turn-end");
    await app.newTask();
  }

  model.on("A line of a log", { text: "That is long." });
  await page.context().grantPermissions(["clipboard-write"]);
  const log = repeat((5 * MB) / 50, (n) => `A line of a log, number ${n}, with a few words\n`);
  await page.evaluate((log) => navigator.clipboard.writeText(log), log);
  await watch.time("Paste 5 MB", async () => {
    await page.keyboard.press("Control+v");
    await watch.drawn("button.round:enabled");
  });
  await watch.type("Type after it");
  await watch.time("Send it", async () => {
    await page.keyboard.press("Enter");
    await watch.drawn(".turn-end", "Worked for");
  });
});

test("a big tree, a big file and much output", async ({ app, model, belay, page, watch }) => {
  async function turn(name: string, call: Call) {
    model.on(name, { calls: [call] }, { text: `Done: ${name}` });
    await app.composer.fill(name);
    await watch.time(name, async () => {
      await page.keyboard.press("Enter");
      await watch.drawn(".markdown", `Done: ${name}`);
    });
    await expect(app.chat.locator(".row-tool .badge")).toHaveCount(0);
  }

  const lines = Buffer.alloc(64 * MB, "A line of a large file, with a few words in it.\n");
  for (let n = 0; n < 16; n++) appendFileSync(join(belay.workspace, "large.log"), lines);
  await app.open();
  await turn("A turn that reads a 1 GB file", read("large.log"));
  await turn("A turn with 200 MB of output", bash(`head -c ${200 * MB} large.log`));
  await app.button(/Run head/).click();
  await watch.click("Show more of that output", app.button("Show more"), ".output");

  await app.newTask();
  await app.button("orchard", page.getByRole("main")).click();
  await page.getByRole("menuitem", { name: "Choose a folder…" }).click();
  await app.dialog.getByLabel("Path").fill(TREE);
  await app.button("Open", app.dialog).click();
  await app.composer.focus();
  await watch.time("Complete a file in the big tree, the first time", async () => {
    await page.keyboard.type("@stdio.h");
    await watch.drawn("[role=option]", "/stdio.h");
  });
  await watch.time("Complete another", async () => {
    await page.keyboard.type(" @errno.h");
    await watch.drawn("[role=option]", "/errno.h");
  });
  await turn("A turn with a search of that tree", ["search", { pattern: "pthread_mutex_consistent" }]);
});
