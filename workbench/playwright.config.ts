import { defineConfig } from "@playwright/test";
import { execSync } from "node:child_process";

const chromium =
  process.env.CHROMIUM ??
  execSync("command -v chromium || command -v chromium-browser || true").toString().trim();

export default defineConfig({
  testDir: "e2e",
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 20_000 },
  forbidOnly: true,
  reporter: "list",
  use: {
    launchOptions: { executablePath: chromium || undefined },
    viewport: { width: 1280, height: 800 },
    locale: "en-US",
    actionTimeout: 20_000,
    screenshot: "only-on-failure",
  },
  projects: [
    { name: "browser", testMatch: "*.spec.ts" },
    { name: "desktop", testMatch: "desktop.ts" },
    { name: "screenshots", testMatch: "screenshots.ts" },
    { name: "bench", testMatch: "bench.ts", timeout: 300_000 },
  ],
});
