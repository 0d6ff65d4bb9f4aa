import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./support/belay";
import { bash, gate, read } from "./support/model";
import { expect, test } from "./support/workbench";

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

  const bytes = [...readFileSync(join(ROOT, "desktop/icons/32x32.png"))];
  await app.composer.evaluate((input, bytes) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([new Uint8Array(bytes)], "pasted.png", { type: "image/png" }));
    input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  }, bytes);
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
