import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY } from "./support/belay";
import { bash, gate } from "./support/model";
import { DesktopWindow } from "./support/webdriver";
import { expect, test } from "./support/workbench";

test("the window completes a turn with the login shell's PATH, restarts its engine, and ends it", async ({
  belay,
  model,
}, info) => {
  belay.configure(model.url, "ask");
  mkdirSync(join(belay.root, "tools"));
  writeFileSync(join(belay.root, "tools/harvest"), "#!/bin/sh\necho ripe > basket\n", { mode: 0o755 });
  writeFileSync(join(belay.root, ".bash_profile"), 'echo "Good morning"\nPATH="$HOME/tools:$PATH"\n');
  const rest = gate();
  model.on("pick", { calls: [bash("harvest")] }, { text: ["The basket ", rest.opened, "is **full**."] });
  model.on("again", { text: ["Still here.", gate().opened] });

  const window = new DesktopWindow();
  const data = join(belay.root, "data");
  const log = () => readFileSync(join(data, "dev.belay.workbench/logs/belay.log"), "utf8");
  const engines = () => [...log().matchAll(/as process (\d+)/g)].map(([, pid]) => Number(pid));
  await window.open({
    ...process.env,
    ...belay.env,
    BELAY_BIN: BINARY,
    SHELL: "/bin/bash",
    XDG_DATA_HOME: data,
    LANG: "C.UTF-8",
  });
  let app: number;
  try {
    await window.shows("Welcome to belay");
    // WebDriver cannot reach the system's folder dialog, so this stores what choosing a folder would.
    const prefs = JSON.stringify({ state: { workspace: belay.workspace }, version: 1 });
    await window.run(`localStorage.setItem("prefs", ${JSON.stringify(prefs)})`);
    await window.reload();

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

    expect(engines()).toHaveLength(1);
    process.kill(engines()[0]!, "SIGKILL");
    await expect.poll(engines).toHaveLength(2);
    await expect.poll(() => window.run("return document.body.innerText")).not.toContain("Reconnecting");
    await window.type("again");
    await window.click("Send");
    await window.shows("Still here.");
    app = Number(/PPid:\s+(\d+)/.exec(readFileSync(`/proc/${engines()[1]}/status`, "utf8"))![1]);
  } finally {
    writeFileSync(info.outputPath("window.png"), await window.screenshot());
    await window.close();
  }
  // A process that has ended has no executable, even before it is reaped.
  const lives = (pid?: number) => existsSync(`/proc/${pid}/exe`);
  // The driver can stop before it has ended the app, and only the app's end is promised to end the engine.
  if (lives(app)) spawnSync("sh", ["-c", `kill ${app}`]);
  // Its turn was still running.
  await expect.poll(() => lives(engines()[1])).toBe(false);
});
