import type { WebSocketRoute } from "@playwright/test";
import { bash, gate, read, write } from "./support/model";
import { expect, test } from "./support/workbench";

test("a reload in mid-turn loses nothing, and a reopened session looks as it did live", async ({
  app,
  model,
  page,
}) => {
  const [thought, half] = [gate(), gate()];
  model.on(
    "explain",
    { calls: [read("greeting.txt"), read("missing.txt"), write("new.txt", "new\n")] },
    { thinking: ["Let me see.", thought.opened], text: ["First half, ", half.opened, "**second** half."] },
  );
  await app.open();
  await app.send("explain it");
  await expect(app.chat).toContainText("Let me see.");
  thought.open();
  await expect(app.chat).toContainText("First half,");
  await expect(app.chat).not.toContainText("Let me see.");

  await app.composer.fill("a draft");
  await page.reload();
  await expect(app.chat).toContainText("First half,");
  await expect(app.composer).toHaveValue("a draft");
  half.open();
  await app.finished("First half, second half.");

  const live = await app.chat.ariaSnapshot();
  await page.reload();
  await expect.poll(() => app.chat.ariaSnapshot()).toBe(live);
});

test("a draft outlives its tab", async ({ app, belay, page }) => {
  await app.open();
  await app.composer.fill("half a thought");
  const later = await page.context().newPage();
  await page.close();
  await later.goto(belay.url);
  await expect(later.getByRole("textbox", { name: "Prompt" })).toHaveValue("half a thought");
});

test("a lost connection comes back without gaps or repeats", async ({ app, model, page, belay }) => {
  const [offline, online] = [gate(), gate()];
  const sockets: WebSocketRoute[] = [];
  await page.routeWebSocket(/\/rpc/, async (socket) => {
    if (sockets.push(socket) > 1) await online.opened;
    socket.connectToServer();
  });
  model.on(
    "go on",
    { text: ["Before. ", offline.opened, "During."], calls: [write("done.txt", "")] },
    { text: "After." },
  );
  await app.open();
  await app.send("go on");
  await expect(app.chat).toContainText("Before.");

  await sockets[0]!.close();
  await expect(page.getByRole("alert")).toContainText("Reconnecting");
  await app.send("typed while offline");
  await expect(app.composer).toHaveValue("typed while offline");
  offline.open();
  await expect.poll(() => belay.read("done.txt")).toBe("");
  online.open();

  await app.finished("After.");
  await expect(app.chat.locator(".markdown")).toHaveText(["Before. During.", "After."]);
  await expect(app.button(/Write done.txt/)).toHaveCount(1);
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test.describe("after kill -9", () => {
  test.beforeEach(async ({ app, model, belay, page }) => {
    model.on(
      "migrate",
      { calls: [bash("echo ran >> ledger; echo halfway; sleep 600")] },
      { text: "I checked the ledger." },
    );
    await app.open();
    await app.send("migrate it");
    await expect(app.chat.locator(".output")).toHaveText("halfway");
    await belay.kill();
    await expect(page.getByRole("alert")).toContainText("Reconnecting");

    await belay.start();
    await page.goto(belay.url);
    await expect(app.session("migrate it")).toContainText("Needs recovery");
    await app.session("migrate it").click();
    await expect(page.getByRole("region", { name: "interrupted" })).toContainText(
      "Changed since it started: ledger",
    );
  });

  test("continuing reports the call as unknown, and does not run it again", async ({ app, belay }) => {
    await app.expectAccessible();
    await app.button("Continue").click();
    await app.finished("I checked the ledger.");
    await expect(app.button(/Run echo ran/)).toContainText("Outcome unknown");
    expect(belay.read("ledger")).toBe("ran\n");
  });

  test("rewinding takes back what the call did", async ({ app, belay }) => {
    await app.button("Rewind…").click();
    await expect(app.dialog).toContainText("ledger");
    await app.button("Rewind", app.dialog).click();
    await expect(app.composer).toHaveValue("migrate it");
    expect(belay.read("ledger")).toBeNull();
  });

  test("abandoning closes the turn, and leaves the files", async ({ app, belay }) => {
    await app.button("Abandon").click();
    await expect(app.chat).toContainText("Stopped");
    await expect(app.session("migrate it")).not.toContainText("Needs recovery");
    expect(belay.read("ledger")).toBe("ran\n");
  });
});

test("an approval outlives kill -9, and answering it carries the turn on", async ({
  app,
  model,
  belay,
  page,
}) => {
  model.on("stamp", { calls: [bash("touch stamp")] }, { text: "Stamped." });
  await app.open("ask");
  await app.send("stamp it");
  await expect(app.approval).toContainText("touch stamp");
  await belay.kill();
  await belay.start();
  await page.goto(belay.url);
  await app.session("stamp it").click();
  await app.button("Allow once").click();
  await app.finished("Stamped.");
  expect(belay.read("stamp")).toBe("");
});
