import { bash, edit, read, write } from "./support/model";
import { expect, test } from "./support/workbench";

test.beforeEach(async ({ app, model }) => {
  model.on(
    "translate",
    { calls: [read("greeting.txt")] },
    { calls: [edit("greeting.txt", "hello", "bonjour")] },
    { text: "Translated." },
  );
  model.on(
    "add files",
    { calls: [write("src/new.py", "print(1)\n"), bash("echo made > by-shell.txt")] },
    { text: "Added." },
  );
  await app.open();
  await app.send("translate it");
  await app.finished("Translated.");
  await app.send("add files");
  await app.finished("Added.");
  await app.button("Review the changes").click();
  await expect(app.panel).toContainText("bonjour");
});

test("the diff covers a turn, the session or all that is uncommitted", async ({ app, belay }) => {
  await expect(app.panel).toContainText("print(1)");
  await app.expectAccessible();
  await app.button(/^greeting.txt/, app.panel).click();
  await expect(app.panel).not.toContainText("bonjour");

  await app.panel.getByLabel("This turn", { exact: true }).check();
  await expect(app.panel).toContainText("by-shell.txt");
  await expect(app.panel).not.toContainText("greeting.txt");

  belay.write("mine.txt", "by hand\n");
  await app.panel.getByLabel("Uncommitted").check();
  await expect(app.panel).toContainText(/bonjour.*Untracked files.*mine\.txt/);
});

test("a rewind is previewed, takes back files and chat, and can be undone", async ({ app, belay }) => {
  await app.button("Rewind to before this turn").last().click();
  await expect(app.dialog).toContainText(/src\/new\.py.*while a command ran.*by-shell\.txt/);
  await app.expectAccessible();
  expect(belay.read("src/new.py")).toBe("print(1)\n");

  await app.button("Rewind", app.dialog).click();
  await expect(app.composer).toHaveValue("add files");
  await expect(app.chat).not.toContainText("Added.");
  await expect(app.panel).not.toContainText("print(1)");
  expect(["src/new.py", "by-shell.txt", "greeting.txt"].map((path) => belay.read(path))).toEqual([
    null,
    null,
    "bonjour\nworld\n",
  ]);

  await app.button("Undo").click();
  await expect(app.chat).toContainText("Added.");
  expect(belay.read("src/new.py")).toBe("print(1)\n");
});

test("reverting one file leaves the others and the chat alone", async ({ app, belay }) => {
  await app.button("Revert greeting.txt").click();
  await app.button("Revert", app.dialog).click();
  await expect(app.dialog).toBeHidden();
  await expect(app.panel).not.toContainText("bonjour");
  expect([belay.read("greeting.txt"), belay.read("src/new.py")]).toEqual(["hello\nworld\n", "print(1)\n"]);
  await expect(app.chat).toContainText("Translated.");
});

test("among uncommitted changes, the agent's can be reverted and the user's stay", async ({ app, belay }) => {
  belay.write("mine.txt", "by hand\n");
  belay.write("greeting.txt", "bonjour\nworld\nand mine\n");
  await app.panel.getByLabel("Uncommitted").check();
  await expect(app.panel).toContainText("mine.txt");
  await expect(app.button(/^Revert/, app.panel)).toHaveCount(3);
  await expect(app.button("Revert mine.txt")).toBeHidden();
  await app.button("Revert greeting.txt").click();
  await app.button("Revert", app.dialog).click();
  await expect(app.panel).not.toContainText("bonjour");
  expect(belay.read("greeting.txt")).toBe("hello\nworld\nand mine\n");
});

test("in a narrow window, the panel never covers an approval", async ({ app, model, page }) => {
  await page.setViewportSize({ width: 800, height: 600 });
  model.on("tidy", { calls: [bash("git clean -fdx")] }, { text: "Left alone." });
  await app.send("tidy up");
  await app.button(/^Deny$/, app.approval).click();
  await expect(app.approval).toBeHidden();
  await expect(app.panel).toBeVisible();
});

test("comments on lines become the next prompt", async ({ app, model, page }) => {
  model.on("review comments", { text: "Will do." });
  await app.button("Comment on removed line 1").click();
  await page.keyboard.type("Keep the English too");
  await app.button("Send 1 comment").click();
  await app.finished("Will do.");
  expect(model.lastRequest).toContain("greeting.txt:1 (removed)\\n> hello\\nKeep the English too");
});

test("a fork starts a session from before a turn, and keeps its deleted source's log", async ({
  app,
  belay,
  page,
}) => {
  await app.panel.getByRole("tab", { name: "Turns" }).click();
  await app.button("Fork from before this turn", app.panel).first().click();
  await app.button("Fork", app.dialog).click();
  await expect(app.composer).toHaveValue("add files");
  await expect(app.chat).toContainText("Translated.");
  await expect(app.chat).not.toContainText("Added.");
  await expect(app.session("translate it")).toHaveCount(2);
  await app.session("translate it").last().press("Delete");
  await app.button("Delete", app.dialog).click();
  await expect(page.getByText("until you also delete the 1 fork")).toBeVisible();
  expect(belay.read("src/new.py")).toBe("print(1)\n");
});

test("reverting a renamed file brings back its old name", async ({ app, model, belay }) => {
  belay.write("old.txt", "one\ntwo\nthree\n");
  model.on("rename", { calls: [bash("mv old.txt renamed.txt")] }, { text: "Renamed." });
  await app.send("rename it");
  await app.finished("Renamed.");
  await app.panel.getByLabel("This turn", { exact: true }).check();
  await expect(app.panel).toContainText("old.txt → renamed.txt");
  await app.button("Revert renamed.txt").click();
  await app.button("Revert", app.dialog).click();
  await expect(app.dialog).toBeHidden();
  expect([belay.read("old.txt"), belay.read("renamed.txt")]).toEqual(["one\ntwo\nthree\n", null]);
});

test("a huge patch starts folded, and opens on request", async ({ app, belay }) => {
  belay.write("greeting.txt", `${"many words ".repeat(10)}\n`.repeat(40_000));
  await app.panel.getByLabel("Uncommitted").check();
  await expect(app.panel).toContainText("+40000");
  await expect(app.panel).not.toContainText("many words");
  await app.button(/^greeting.txt/, app.panel).click();
  await expect(app.panel).toContainText("many words");
});
