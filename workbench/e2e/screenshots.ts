import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./support/belay";
import { bash, edit, gate, read, write, type Call } from "./support/model";
import { expect, test } from "./support/workbench";

const CLIENT = `import { setTimeout as sleep } from "node:timers/promises";

const ATTEMPTS = 3;

export async function withRetry(request) {
  for (let attempt = 1; ; attempt++) {
    const response = await request();
    if (response.status !== 429) return response;
    if (attempt === ATTEMPTS) return response;
    await sleep(1000);
  }
}
`;

const DELAY = `const LONGEST_MS = 30_000;

/** Obeys Retry-After, or else backs off. */
export function delayMs(attempt, headers) {
  const asked = headers.get("retry-after");
  const ms = Number(asked) * 1000;
  const backoff = 250 * 2 ** attempt;
  return Math.min(ms || backoff, LONGEST_MS);
}
`;

const SUMMARY = `The client now waits as long as the server asks, and otherwise backs off.

- \`delayMs\` reads **Retry-After**, and never waits more than 30 seconds.
- \`withRetry\` uses it in place of the fixed one-second sleep.

Both tests pass.`;

const DETAIL = `## Delays\n\n| Attempt | Delay |\n| --- | --- |\n| 1 | 500 ms |\n| 2 | 1 s |\n
> A longer \`Retry-After\` wins, as [RFC 9110](https://www.rfc-editor.org/rfc/rfc9110) asks.\n
\`\`\`js\nconst response = await withRetry(() => fetch("/harvest")); // at most 3 attempts\n\`\`\``;

function plan(done: number): Call {
  const steps = ["Find the fixed delay", "Obey Retry-After, with a backoff", "Run the tests"].map(
    (text, at) => ({
      text,
      status: at < done ? "completed" : at === done ? "in_progress" : "pending",
    }),
  );
  return ["plan", { steps }];
}

test.use({ deviceScaleFactor: 1.5, viewport: { width: 1360, height: 850 } });

test("every screen, in both themes", async ({ app, model, belay, page }, info) => {
  async function shoot(name: string, forDocs?: "light" | "dark") {
    await page.mouse.move(700, 5);
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      await page.waitForTimeout(300);
      const path = info.outputPath(`${name}-${colorScheme}.png`);
      await page.screenshot({ path });
      if (forDocs === colorScheme) copyFileSync(path, join(ROOT, `docs/images/${name}.png`));
    }
  }

  belay.write("src/client.js", CLIENT);
  belay.write("belay.toml", '[permissions]\nallow = ["bash(node --test)"]\n');
  belay.write("package.json", '{ "type": "module" }\n');
  belay.write(
    "test/delay.test.js",
    `import assert from "node:assert";\nimport test from "node:test";\nimport { delayMs } from "../src/delay.js";\n
test("obeys Retry-After", () => assert.equal(delayMs(1, new Map([["retry-after", "2"]])), 2000));
test("backs off", () => assert.equal(delayMs(2, new Map()), 1000));\n`,
  );
  belay.commit();
  await belay.start();
  await page.goto(belay.url);
  await expect(app.button(belay.workspace)).toBeVisible();
  await shoot("welcome");
  await app.button("Choose a folder…").click();
  await shoot("folder");
  await page.keyboard.press("Escape");
  await app.button(belay.workspace).click();
  await shoot("trust");
  await app.button("Trust this folder").click();
  await shoot("provider");
  belay.configure(model.url, "auto");
  await page.reload();
  await shoot("new-task");

  model.on("Explain", { thinking: "A table is clearest.", text: DETAIL });
  await app.send("Explain the retry delays");
  await app.finished("Delays");
  await app.composer.pressSequentially("/");
  await shoot("markdown");
  await app.composer.clear();
  await page.context().grantPermissions(["clipboard-write"]);
  await page.evaluate(() =>
    navigator.clipboard.writeText("GET /harvest 429 Too Many Requests\n".repeat(3000)),
  );
  await app.composer.press("Control+v");
  await shoot("paste");

  await app.newTask();
  model.on(
    "Clean up",
    { thinking: "First see what is there.", calls: [read("package.json"), bash("git status --short")] },
    {
      text: "The build folder is stale, so I will remove it and reset the checkout.",
      calls: [bash("git reset --hard && rm -rf build"), bash("git clean -fdx")],
    },
  );
  await app.send("Clean up stale build output");
  await expect(app.approval).toContainText("rm -rf");
  await shoot("workbench-approval", "dark");

  await app.newTask();
  model.on("Migrate", { calls: [["task", { prompt: "List the tables in use" }]] });
  model.on("List the tables", { calls: [read("package.json")] }, { text: [gate().opened] });
  await app.send("Migrate the harvest table");
  await expect(app.chat.locator(".agent")).toBeVisible();
  await app.send("Then update the docs");
  await shoot("agent");

  await app.newTask();
  const testing = gate();
  model.on(
    "Back off",
    { thinking: "The retry loop is the place to start.", calls: [read("src/client.js")] },
    {
      calls: [
        plan(1),
        write("src/delay.js", DELAY),
        edit("src/client.js", "sleep(1000)", "sleep(delayMs(attempt, response.headers))"),
        edit("src/client.js", "\nconst ATTEMPTS", 'import { delayMs } from "./delay.js";\n\nconst ATTEMPTS'),
      ],
    },
    {
      thinking: ["The edits are in. The tests will show whether both paths work.", testing.opened],
      calls: [bash("node --test"), plan(3)],
    },
    { text: SUMMARY, promptTokens: 41_000 },
  );
  await app.send("Back off when rate limited");
  await expect(app.chat).toContainText("The edits are in");
  await page.keyboard.press("Control+j");
  await app.panel.getByRole("tab", { name: "Plan" }).click();
  await shoot("plan");
  testing.open();
  await app.finished("Both tests pass.");
  await app.panel.getByRole("tab", { name: "Diff" }).click();
  await app.button("Comment on line 8").last().click();
  await page.keyboard.type("Add a little jitter here");
  await shoot("workbench", "light");
  await app.panel.getByRole("tab", { name: "Turns" }).click();
  await page.getByTitle("Context and cost").click();
  await shoot("turns");
  await app.button("Rewind to before this turn", app.panel).click();
  await shoot("rewind");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+j");

  await app.button("Settings").click();
  for (const [at, tab] of (await app.dialog.getByRole("tab").all()).entries()) {
    await tab.click();
    await shoot(`settings-${at}`);
  }
  await page.keyboard.press("Escape");

  await app.newTask();
  model.on("Import", { calls: [bash("echo 1200 > imported.log; echo importing; sleep 600")] });
  await app.send("Import last season's orders");
  await expect(app.chat.locator(".output")).toHaveText("importing");
  await belay.kill();
  await shoot("offline");
  await belay.start();
  await page.goto(belay.url);
  await app.session("Import last").click();
  await shoot("recovery");

  await app.session("Back off").click();
  await app.button("Settings").click();
  await app.dialog.getByRole("tab", { name: "Appearance" }).click();
  await app.dialog.getByLabel("中文").check();
  await page.keyboard.press("Escape");
  await page.getByTitle("上下文与费用").click();
  await shoot("chinese");
  await page.keyboard.press("Escape");
  await page.setViewportSize({ width: 760, height: 640 });
  await app.session("Clean up").click();
  await page.keyboard.press("Control+j");
  await shoot("chinese-narrow");
  await page.setViewportSize({ width: 480, height: 700 });
  await app.session("Back off").click();
  await shoot("narrowest");
});
