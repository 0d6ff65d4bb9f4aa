import { bash, gate, read, write, type Call, type Reply } from "./support/model";
import { expect, test } from "./support/workbench";

test("two sessions run at once, and switching interrupts neither", async ({ app, model }) => {
  const [apples, pears] = [gate(), gate()];
  model.on("count apples", { text: ["Apples: ", apples.opened, "three."] });
  model.on("count pears", { text: ["Pears: ", pears.opened, "five."] });
  await app.open();
  await app.send("count apples");
  await expect(app.chat).toContainText("Apples:");
  await app.newTask();
  await app.send("count pears");
  await expect(app.chat).toContainText("Pears:");
  await expect(app.session("Running")).toHaveText([/count pears/, /count apples/]);

  await app.session("count apples").click();
  await expect(app.chat).toContainText("Apples:");
  pears.open();
  await expect(app.session("count pears")).toContainText("Finished");
  await expect(app.chat).not.toContainText("five");
  apples.open();
  await app.finished("Apples: three.");
  await app.session("count pears").click();
  await app.finished("Pears: five.");
});

test("sessions can be renamed, searched by their text and deleted", async ({ app, model, page }) => {
  model.on("first", { text: "About quinces." });
  model.on("second", { text: "About plums." });
  await app.open();
  await app.send("first task");
  await app.finished("quinces");
  await app.newTask();
  await app.send("second task");
  await app.finished("plums");

  await app.session("first task").dblclick();
  await page.getByLabel("Session name").fill("Renamed");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Renamed");

  await app.session("second task").click();
  await page.keyboard.press("Control+k");
  await page.keyboard.type("quinces");
  await expect(app.sidebar.locator(".session-link")).toHaveText([/Renamed/]);
  await page.keyboard.press("Enter");
  await expect(app.chat).toContainText("About quinces.");
  await expect(app.composer).toBeFocused();
  await page.keyboard.press("Control+k");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Delete");
  await app.button("Delete", app.dialog).click();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("What should we do");
  await page.reload();
  await expect(app.sidebar.locator(".session-link")).toHaveText([/second task/]);
});

test("a task in a worktree leaves the checkout alone until it is merged", async ({
  app,
  model,
  belay,
  page,
}) => {
  model.on("add a file", { calls: [write("added.txt", "added\n")] }, { text: "Added." });
  await app.open();
  await page.getByLabel("In a new worktree").check();
  await app.send("add a file");
  await app.finished("Added.");
  expect(belay.read("added.txt")).toBeNull();
  await app.composer.pressSequentially("@added");
  await expect(page.getByRole("option")).toHaveText(["added.txt"]);

  await app.button("Session actions").click();
  await page.getByRole("menuitem", { name: "Merge the worktree" }).click();
  await expect.poll(() => belay.read("added.txt")).toBe("added\n");
});

test("the plan and a sub-agent show their progress", async ({ app, model, page }) => {
  const report = gate();
  const steps = [
    { text: "Look around", status: "completed" },
    { text: "Report", status: "in_progress" },
  ];
  model.on(
    "survey",
    {
      calls: [
        ["plan", { steps }],
        ["task", { prompt: "read the greeting" }],
      ],
    },
    { calls: [["plan", { steps: steps.map((step) => ({ ...step, status: "completed" })) }]] },
    { text: "All done." },
  );
  model.on(
    "read the greeting",
    { calls: [read("greeting.txt")] },
    { text: [report.opened, "It says hello."] },
  );
  await app.open();
  await app.send("survey it");
  await expect(app.chat.locator(".agent")).toContainText(/\d steps?/);
  await page.keyboard.press("Control+j");
  await app.panel.getByRole("tab", { name: "Plan" }).click();
  await expect(app.panel.getByRole("progressbar", { name: "1 of 2 done" })).toBeVisible();
  await app.expectAccessible();

  report.open();
  await app.finished("All done.");
  await expect(app.panel.getByRole("progressbar", { name: "2 of 2 done" })).toBeVisible();
  await app.button("Open", app.chat).click();
  await expect(app.button(/Read greeting.txt/)).toBeVisible();
  await app.button("Back to the session").click();
  await expect(app.chat).toContainText("All done.");
});

test("a long session opens at its end, and pages back to its start with few rows", async ({
  app,
  model,
  page,
}) => {
  const steps = Array.from({ length: 130 }, (_, step): Reply => ({
    text: `Step ${step}.`,
    calls: [bash(`echo ${step}`)],
  }));
  model.on("the long way", ...steps, { text: "Arrived." });
  await app.open();
  await app.send("take the long way");
  await expect(app.chat).toContainText("Arrived.", { timeout: 90_000 });
  await page.reload();
  await expect(app.chat.getByText("Arrived.")).toBeInViewport();

  await app.chat.hover();
  await expect(async () => {
    await page.mouse.wheel(0, -5000);
    await expect(app.chat.getByText("take the long way")).toBeInViewport({ timeout: 200 });
  }).toPass({ intervals: [50] });
  expect(await app.chat.locator(".row").count()).toBeLessThan(80);
  await app.button("Go to the end").click();
  await expect(app.chat.getByText("Arrived.")).toBeInViewport();
});

test("a background job shows its output, and can be stopped", async ({ app, model, page }) => {
  model.on(
    "serve",
    { calls: [["bash", { command: "echo listening; sleep 600", background: true }]] },
    { text: "Serving." },
  );
  await app.open();
  await app.send("serve it");
  await app.finished("Serving.");
  await page.keyboard.press("Control+j");
  await app.panel.getByRole("tab", { name: "Plan" }).click();
  await app.button(/echo listening/, app.panel).click();
  await expect(app.panel.locator(".output")).toContainText("listening");
  await app.button("Stop the job").click();
  await expect(app.panel).not.toContainText("Running");
});

test("/plan changes nothing until its plan is approved", async ({ app, model, belay }) => {
  const plan = (status: string): Call => ["plan", { steps: [{ text: "Write the file", status }] }];
  model.on(
    "think first",
    { calls: [plan("pending")] },
    { text: "Planned." },
    { calls: [write("made.txt", ""), plan("completed")] },
    { text: "Made." },
  );
  await app.open();
  await app.send("/plan think first");
  await app.finished("Planned.");
  await expect(app.button("Read only")).toBeVisible();
  await app.button("Carry it out").click();
  await app.finished("Made.");
  expect(belay.read("made.txt")).toBe("");
});

test("the meter warns as the context fills, and a compaction shows in the chat", async ({
  app,
  model,
  page,
}) => {
  model.on("a little", { text: "Some words. ".repeat(500) });
  model.on("a lot", { text: "More words.", promptTokens: 130_000 });
  await app.open();
  await app.send("say a little");
  await app.finished("Some words.");
  await expect(page.locator(".meter")).toHaveClass(/green/);
  await app.send("say a lot");
  await app.finished("More words.");
  await expect(page.locator(".meter")).toHaveClass(/amber/);

  model.on("keep the numbers", { text: "They talked." });
  await app.send("/compact keep the numbers");
  await app.button("Context compacted").click();
  await expect(app.chat).toContainText("They talked.");
  await expect(page.locator(".meter")).toHaveClass(/green/);
});

test("a compaction can be stopped", async ({ app, model }) => {
  model.on("a little", { text: "Some words. ".repeat(500) });
  model.on("a lot", { text: "More words.", promptTokens: 130_000 });
  await app.open();
  await app.send("say a little");
  await app.finished("Some words.");
  await app.send("say a lot");
  await app.finished("More words.");
  model.on("slowly", { text: [gate().opened] });
  await app.send("/compact slowly");
  await expect(app.chat.getByRole("status")).toContainText("Compacting");
  await app.button("Stop").click();
  await expect(app.chat.getByRole("status")).toBeEmpty();
  await expect(app.button("Stop")).toBeHidden();
});

test("a session that finishes behind the user's back notifies, and can then be closed", async ({
  app,
  model,
  page,
}) => {
  await page.context().grantPermissions(["notifications"]);
  // A headless page always has the focus, and shows its notifications nowhere.
  await page.addInitScript(() => {
    document.hasFocus = () => false;
    window.Notification = class extends Notification {
      constructor(title: string, options?: NotificationOptions) {
        super(title, options);
        document.body.dataset.notified = `${title}: ${options?.body}`;
      }
    };
  });
  const later = gate();
  model.on("ripen", { text: [later.opened, "Ripe."] });
  await app.open();
  await app.send("ripen");
  await expect(app.session("ripen")).toContainText("Running");
  later.open();
  await expect(page.locator("body")).toHaveAttribute("data-notified", "Finished: ripen");

  await app.finished("Ripe.");
  await app.button("Session actions").click();
  await page.getByRole("menuitem", { name: "Close session" }).click();
  await app.button("Session actions").click();
  await expect(page.getByRole("menuitem", { name: "Delete session" })).toBeVisible();
  await expect(page.getByRole("menuitem", { name: "Close session" })).toBeHidden();
});
