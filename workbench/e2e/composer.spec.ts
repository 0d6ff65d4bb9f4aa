import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "@playwright/test";
import { ROOT } from "./support/belay";
import { bash, gate, read } from "./support/model";
import { expect, test } from "./support/workbench";

function pasteImage(composer: Locator, png: Buffer) {
  return composer.evaluate(
    (input, bytes) => {
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File([new Uint8Array(bytes)], "pasted.png", { type: "image/png" }));
      input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    },
    [...png],
  );
}

test("Enter during an IME composition never sends", async ({ app, model, page }) => {
  model.on("你好", { text: "Hello." });
  await app.open();
  await app.composer.focus();
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Input.imeSetComposition", { text: "nihao", selectionStart: 5, selectionEnd: 5 });
  await devtools.send("Input.dispatchKeyEvent", {
    type: "rawKeyDown",
    key: "Enter",
    windowsVirtualKeyCode: 13,
  });
  await devtools.send("Input.insertText", { text: "你好" });
  // Safari's order: the composition ends, and then its Enter arrives.
  await devtools.send("Input.dispatchKeyEvent", {
    type: "rawKeyDown",
    key: "Enter",
    windowsVirtualKeyCode: 229,
  });
  await expect(app.composer).toHaveValue("你好");

  await page.keyboard.press("Enter");
  await app.finished("Hello.");
  await expect(app.chat.locator(".bubble")).toHaveText(["你好"]);
});

test("a completed skill, a completed file and a pasted image reach the model", async ({
  app,
  model,
  belay,
  page,
}) => {
  belay.write(
    ".agents/skills/prune/SKILL.md",
    "---\nname: prune\ndescription: Prune a tree\n---\nCut in winter.\n",
  );
  belay.write("my notes.txt", "Quinces ripen late.\n");
  model.on("please", { text: "Pruned." });
  await app.open("auto", 'name = "gpt-4o"');
  await app.composer.pressSequentially("/pru");
  await expect(page.getByRole("option")).toHaveText([/Prune a tree/]);
  await app.expectAccessible();
  await page.keyboard.press("Tab");
  await page.keyboard.type("@note");
  await expect(page.getByRole("option").first()).toHaveText("my notes.txt");
  await page.keyboard.press("Enter");
  await page.keyboard.type("please");

  await pasteImage(app.composer, readFileSync(join(ROOT, "desktop/icons/32x32.png")));
  await expect(page.getByRole("img", { name: "Image 1" })).toBeVisible();
  await page.keyboard.press("Enter");

  await app.finished("Pruned.");
  for (const part of ["Cut in winter.", "Quinces ripen late.", "data:image/png;base64,"]) {
    expect(model.lastRequest).toContain(part);
  }
});

test("input during a turn can queue, be taken back, steer, or stop it", async ({ app, model, page }) => {
  const busy = gate();
  model.on("start", { text: ["Starting.", busy.opened], calls: [read("greeting.txt")] });
  model.on("turn left", { text: "Turning left.", calls: [bash("echo waiting; sleep 600")] });
  await app.open();
  await app.send("start");
  await expect(app.chat).toContainText("Starting.");

  await app.send("turn left");
  await expect(page.getByRole("list", { name: "Queued" })).toContainText("turn left");
  await app.button("Take back").click();
  await expect(app.composer).toHaveValue("turn left");
  await app.composer.press("Control+Enter");
  await expect(page.getByRole("list", { name: "Queued" })).toContainText("Steering");
  busy.open();
  await expect(app.chat.locator(".bubble")).toHaveText(["start", /Steered\s*turn left/]);

  await expect(app.chat.locator(".output")).toHaveText("waiting");
  await app.composer.press("Escape");
  await expect(app.chat).toContainText("Stopped");
  await expect(app.button(/Run echo waiting/)).toContainText("Cancelled");
});

test("a provider's refusal and a shell line both show in the chat", async ({ app }) => {
  await app.open();
  await app.send("something unscripted");
  await expect(app.chat.getByRole("alert")).toContainText("nothing is scripted for this");
  await app.send("!cat greeting.txt");
  await expect(app.chat.locator(".output")).toContainText("hello");
});

test("a shell line can be stopped", async ({ app, belay }) => {
  await app.open();
  await app.send("!touch begun; sleep 600");
  await expect.poll(() => belay.read("begun")).toBe("");
  await app.composer.press("Escape");
  await expect(app.button(/You ran touch begun/)).toContainText("Failed");
});

test("the words after a command are never dropped", async ({ app, model, page }) => {
  model.on("hello", { text: "Hello." });
  await app.open();
  await app.send("hello");
  await app.finished("Hello.");
  await app.send("/new fix the ladder");
  await expect(page.getByRole("heading", { level: 1 })).toContainText("What should we do");
  await expect(app.composer).toHaveValue("fix the ladder");
});

test("a long paste becomes an attachment, reaches the model whole, and never runs as a command", async ({
  app,
  model,
  belay,
  page,
}) => {
  const paste = `!touch ran\n${"a line of a log\n".repeat(5000)}the last line`;
  model.on("the last line", { text: "Read it." });
  await app.open();
  await page.context().grantPermissions(["clipboard-write"]);
  await page.evaluate((paste) => navigator.clipboard.writeText(paste), paste);
  await app.composer.press("Control+v");
  await expect(page.getByText("Pasted text, 80,024 characters")).toBeVisible();
  await expect(app.composer).toBeEmpty();
  await app.expectAccessible();
  await page.keyboard.press("Enter");
  await app.finished("Read it.");
  expect(model.lastRequest).toContain(JSON.stringify(paste).slice(1, -1));
  expect(belay.read("ran")).toBeNull();
});

test("an image dropped anywhere is attached, and the page stays", async ({ app, page }) => {
  await app.open();
  await expect(app.composer).toBeVisible();
  const devtools = await page.context().newCDPSession(page);
  const data = { items: [], files: [join(ROOT, "desktop/icons/32x32.png")], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"] as const) {
    await devtools.send("Input.dispatchDragEvent", { type, x: 700, y: 100, data });
  }
  await expect(page.getByRole("img", { name: "Image 1" })).toBeVisible();
});

test("a prompt comes back with its image, from the queue and from a rewind", async ({
  app,
  model,
  belay,
  page,
}) => {
  const icon = readFileSync(join(ROOT, "desktop/icons/32x32.png"));
  writeFileSync(join(belay.workspace, "icon.png"), icon);
  const busy = gate();
  model.on("start", { text: ["Starting.", busy.opened] });
  model.on("look", { text: "Seen." });
  await app.open("auto", 'name = "gpt-4o"');
  await app.send("start");
  await expect(app.chat).toContainText("Starting.");
  const images = page.getByRole("img", { name: /^Image \d/ });
  await pasteImage(app.composer, icon);
  await expect(images).toHaveCount(1);
  await app.send("@icon.png look");
  await expect(images).toHaveCount(0);

  await app.button("Take back").click();
  await expect(images).toHaveCount(1);
  await app.composer.press("Enter");
  busy.open();
  await app.finished("Seen.");
  await expect(images).toHaveCount(0);

  await app.send("/rewind ");
  await page.getByRole("dialog").getByRole("button", { name: "Rewind", exact: true }).click();
  await expect(app.composer).toHaveValue("@icon.png look");
  await expect(images).toHaveCount(1);
});

test("a very long reply keeps its formatting, with only a part of it in the page", async ({ app, model }) => {
  const rows = Array.from({ length: 10_000 }, (_, n) => `| tree ${n} | **ripe** |\n`).join("");
  model.on("tabulate", { text: `| Tree | State |\n| - | - |\n${rows}` });
  await app.open();
  await app.send("tabulate");
  await app.finished("tree 9999");
  await expect(app.chat.locator("table").last().locator("th")).toHaveText(["Tree", "State"]);
  expect(await app.chat.locator("tr").count()).toBeLessThan(2000);
});

test("Chinese bold and ranges with a tilde read as they were meant", async ({ app, model }) => {
  model.on("estimate", { text: "**注意：**需要 3~5 天，或 7~9 天。" });
  await app.open();
  await app.send("estimate it");
  await app.finished("注意：需要 3~5 天，或 7~9 天。");
  await expect(app.chat.locator("strong")).toHaveText("注意：");
});

test("all of a long command can be read", async ({ app, model }) => {
  const padding = "# padding\n".repeat(500);
  model.on("script", { calls: [bash(`true\n${padding}# the middle\n${padding}`)] }, { text: "Ran." });
  await app.open();
  await app.send("run the script");
  await app.finished("Ran.");
  await app.button(/^Run/, app.chat).click();
  await app.button("Show more").click();
  await expect(app.chat.locator(".code")).toContainText("# the middle");
});

test("text from a model, a tool or a file stays text", async ({ app, model, belay, page }) => {
  const html = `<img src="${model.url}/tag.png"><script>document.title = "ran"</script>`;
  belay.write("page.html", html);
  model.on(
    "show",
    { calls: [read("page.html")] },
    { text: `${html}\n\n![chart](${model.url}/chart.png) [go](javascript:void(0))` },
  );
  await app.open();
  await app.send(`show ${html}`);
  await app.finished("chart");
  await app.button(/Read page.html/).click();

  for (const place of [".bubble", ".output", ".markdown"])
    await expect(app.chat.locator(place)).toContainText(html);
  await expect(app.chat.locator("img, script")).toHaveCount(0);
  await expect(app.chat.getByRole("link")).toHaveText(["chart"]);
  await expect(page).not.toHaveTitle("ran");
});
