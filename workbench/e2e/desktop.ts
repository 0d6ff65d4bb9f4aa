import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY, type Belay } from "./support/belay";
import { bash, gate } from "./support/model";
import { DesktopWindow } from "./support/webdriver";
import { test as base, expect } from "./support/workbench";

const test = base.extend<{ window: DesktopWindow }>({
  window: async ({ belay, model }, use) => {
    belay.configure(model.url, "ask");
    mkdirSync(join(belay.root, "tools"));
    writeFileSync(join(belay.root, "tools/harvest"), "#!/bin/sh\necho ripe > basket\n", { mode: 0o755 });
    writeFileSync(join(belay.root, ".bash_profile"), 'echo "Good morning"\nPATH="$HOME/tools:$PATH"\n');
    const window = new DesktopWindow();
    try {
      await window.open({
        ...process.env,
        ...belay.env,
        BELAY_BIN: BINARY,
        SHELL: "/bin/bash",
        XDG_DATA_HOME: join(belay.root, "data"),
        LANG: "C.UTF-8",
      });
      await window.shows("Welcome to belay");
      // WebDriver cannot reach the system's folder dialog, so this stores what choosing a folder would.
      const prefs = JSON.stringify({ state: { workspace: belay.workspace }, version: 1 });
      await window.run(`localStorage.setItem("prefs", ${JSON.stringify(prefs)})`);
      await window.reload();
      await use(window);
    } finally {
      await window.dispose();
    }
  },
});

function engines(belay: Belay): number[] {
  const log = readFileSync(join(belay.root, "data/dev.belay.workbench/logs/belay.log"), "utf8");
  return [...log.matchAll(/as process (\d+)/g)].map(([, pid]) => Number(pid));
}

function processesIn(folder: string): number[] {
  const worksThere = (pid: number) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`) === folder;
    } catch {
      return false;
    }
  };
  return readdirSync("/proc").map(Number).filter(worksThere);
}

test("the window completes a turn with the login shell's PATH, and restarts its engine", async ({
  window,
  belay,
  model,
}, info) => {
  const rest = gate();
  model.on("pick", { calls: [bash("harvest")] }, { text: ["The basket ", rest.opened, "is **full**."] });
  model.on("again", { text: "Still here." });
  await window.type("pick the fruit");
  await window.click("Send");
  await window.click("Allow once");
  await window.shows("The basket");
  await window.reload();
  await window.shows("The basket");
  rest.open();
  await window.shows("The basket is full.");
  await window.shows("Worked for");
  expect(belay.read("basket")).toBe("ripe\n");

  await window.run(`location.href = ${JSON.stringify(model.url)}`);
  expect(engines(belay)).toHaveLength(1);
  process.kill(engines(belay)[0]!, "SIGKILL");
  await expect.poll(() => engines(belay)).toHaveLength(2);
  await expect.poll(() => window.run("return document.body.innerText")).not.toContain("Reconnecting");
  await window.type("again");
  await window.click("Send");
  await window.shows("Still here.");
  expect(await window.run("return location.protocol")).toBe("tauri:");
  writeFileSync(info.outputPath("window.png"), await window.screenshot());
});

const ENDINGS: Record<string, (window: DesktopWindow, app: number) => unknown> = {
  "closing the window": (window) => window.close(),
  "kill -9 of the app": (_, app) => process.kill(app, "SIGKILL"),
};

for (const [ending, end] of Object.entries(ENDINGS)) {
  test(`${ending} ends the app, its engine and a running command`, async ({ window, belay, model }) => {
    model.on("wait", { calls: [bash("touch begun; sleep 600")] });
    await window.type("wait");
    await window.click("Send");
    await window.click("Allow once");
    await expect.poll(() => belay.read("begun")).toBe("");
    const engine = engines(belay)[0]!;
    const app = Number(/PPid:\s+(\d+)/.exec(readFileSync(`/proc/${engine}/status`, "utf8"))![1]);
    const commands = processesIn(belay.workspace);
    expect(commands).not.toEqual([]);

    end(window, app);
    // A process that has ended has no executable, even before it is reaped.
    const lives = (pid: number) => existsSync(`/proc/${pid}/exe`);
    await expect.poll(() => [app, engine, ...commands].filter(lives)).toEqual([]);
  });
}
