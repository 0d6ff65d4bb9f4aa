import { expect, test } from "./support/workbench";

test("the first run leads through folder, trust and key to a turn", async ({ app, model, belay, page }) => {
  belay.write("belay.toml", '[permissions]\nallow = ["bash(make deploy)"]\n');
  model.on("hello", { text: "Hello there." });
  await belay.start();
  await page.goto(belay.url);
  await app.button("Choose a folder…").click();
  await app.button("orchard", app.dialog).click();
  await expect(app.dialog.getByLabel("Path")).toHaveValue(belay.workspace);
  await app.expectAccessible();
  await app.button("Open", app.dialog).click();
  expect(page.url()).not.toContain("token");

  await expect(page.getByRole("main")).toContainText("make deploy");
  await app.button("Trust this folder").click();

  await app.button("Continue").click();
  await expect(page.locator(".notes")).toContainText("key");
  await page.getByLabel("Provider").selectOption("openai-compatible");
  await page.getByLabel("Model", { exact: true }).fill("scripted");
  await page.getByLabel("Base URL").fill(model.url);
  await page.getByLabel("API key").fill("not-a-real-key");
  await app.expectAccessible();
  await app.button("Continue").click();

  await app.send("hello");
  await app.finished("Hello there.");
  expect(model.lastAuthorization).toBe("Bearer not-a-real-key");
  expect(belay.config()).not.toContain("not-a-real-key");
  await app.button("Settings").click();
  await expect(page.getByLabel("API key")).toHaveValue("");
});

test("settings are saved to the config, and the language and theme outlive a reload", async ({
  app,
  belay,
  page,
}) => {
  await app.open();
  await app.button("Settings").click();
  await app.dialog.getByRole("tab", { name: "Permission mode" }).click();
  await app.dialog.getByLabel("Read only").click();
  await expect(app.dialog.getByLabel("Read only")).toBeChecked();
  await expect(app.dialog).toContainText("Takes effect in sessions that are opened afterwards.");
  await expect(app.dialog).not.toContainText("overrides this");
  expect(belay.config()).toContain('mode = "read-only"');
  await app.expectAccessible();

  await app.dialog.getByRole("tab", { name: "Appearance" }).click();
  await app.dialog.getByLabel("Dark").check();
  await app.dialog.getByLabel("中文").check();
  await page.reload();
  await expect(app.button("只读")).toBeVisible();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(24, 25, 27)");
});

test("a page without the token says what to do, and shows nothing", async ({ belay, page }) => {
  await belay.start();
  await page.goto(new URL(belay.url).origin);
  await expect(page.getByRole("alert")).toContainText("open the address that it printed");
  await expect(page.getByText("orchard")).toBeHidden();
});

test("the settings say why an MCP server failed", async ({ app, model }) => {
  model.on("hello", { text: "Hello there." });
  await app.open("auto", 'name = "scripted"\n[mcp.ladder]\ncommand = "no-such-program"');
  await app.send("hello");
  await app.finished("Hello there.");
  await app.button("Settings").click();
  await app.dialog.getByRole("tab", { name: "MCP servers" }).click();
  await expect(app.dialog.getByRole("listitem")).toHaveText(/ladder.*no-such-program.*Failed/);
});

test("saving the settings never copies a folder's own into the user's config", async ({ app, belay }) => {
  belay.write("belay.toml", '[model]\nname = "of-the-folder"\n[permissions]\nallow = ["bash(make)"]\n');
  await app.open();
  await app.button("Trust this folder").click();
  await expect(app.sidebar).toContainText("of-the-folder");
  await app.button("Settings").click();
  await expect(app.dialog).toContainText(/belay\.toml.* overrides this/);
  await app.button("Save").click();
  await expect(app.dialog.getByRole("status")).toHaveText("Saved");
  expect(belay.config()).toContain('name = "scripted"');
});
