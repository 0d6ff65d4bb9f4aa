import { bash, edit, read, write } from "./support/model";
import { expect, test } from "./support/workbench";

test("an edit waits for its approval, which shows the diff", async ({ app, model, belay }) => {
  model.on(
    "translate",
    { calls: [read("greeting.txt")] },
    { calls: [edit("greeting.txt", "hello", "bonjour")] },
    { text: "Translated." },
  );
  await app.open("ask");
  await app.send("translate it");

  await expect(app.approval.locator(".added")).toContainText("bonjour");
  await expect(app.session("translate it")).toContainText("Needs approval");
  expect(belay.read("greeting.txt")).toBe("hello\nworld\n");
  await app.expectAccessible();

  await app.button("Allow once").click();
  await app.finished("Translated.");
  expect(belay.read("greeting.txt")).toBe("bonjour\nworld\n");
});

test("two approvals queue up, and only keys meant for them answer them", async ({
  app,
  model,
  belay,
  page,
}) => {
  model.on("make both", { calls: [bash("touch first"), bash("touch second")] }, { text: "One of two." });
  await app.open("ask");
  await app.send("make both");
  await expect(app.approval).toContainText("1 of 2");
  await expect(app.approval).toContainText("touch first");

  await page.keyboard.type("1");
  await expect(app.composer).toHaveValue("1");
  await page.keyboard.press("Alt+a");
  await page.keyboard.press("ArrowRight");
  await expect(app.approval).toContainText("touch second");
  await page.keyboard.press("4");
  await expect(app.approval).toContainText("touch first");
  await expect(app.button("Allow once")).toBeEnabled();
  await page.keyboard.press("1");

  await app.finished("One of two.");
  expect([belay.read("first"), belay.read("second")]).toEqual(["", null]);
  await expect(app.composer).toBeFocused();
});

test("feedback on a denial reaches the model word for word", async ({ app, model, belay, page }) => {
  model.on("take notes", { calls: [write("notes.txt", "notes\n")] }, { text: "Understood." });
  await app.open("ask");
  await app.send("take notes");
  await app.button("Deny and say why").click();
  await page.keyboard.type("Put 1 file under docs/, 好吗");
  await page.keyboard.press("Enter");

  await app.finished("Understood.");
  expect(model.lastRequest).toContain("Put 1 file under docs/, 好吗");
  await expect(app.composer).toHaveValue("");
  await expect(app.button(/Write notes.txt/)).toContainText("Denied");
  expect(belay.read("notes.txt")).toBeNull();
});

test("always saves a rule, and removing it in the settings makes belay ask again", async ({ app, model }) => {
  model.on(
    "stamp",
    { calls: [bash("touch stamp")] },
    { calls: [bash("touch stamp")] },
    { text: "Stamped twice." },
  );
  await app.open("ask");
  await app.send("stamp it");
  await app.button("Always").click();
  await app.finished("Stamped twice.");

  await app.button("Settings").click();
  await app.dialog.getByRole("tab", { name: "Saved rules" }).click();
  await app.button(/Remove bash\(touch/).click();
  await expect(app.dialog).toContainText("No saved rules.");
  await app.button("Close", app.dialog).click();
  await app.send("stamp again");
  await expect(app.approval).toContainText("touch stamp");
});
