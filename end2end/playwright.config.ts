import { defineConfig } from "@playwright/test";
import { onPath } from "./support/programs.ts";

export default defineConfig({
  fullyParallel: true,
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  // Tests wait for conditions, so these only bound how long a failure takes on a slow machine.
  timeout: 240_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    viewport: { width: 1440, height: 840 },
    // Not UTC, so that a time which the server and the browser render differently shows up.
    timezoneId: "Asia/Kolkata",
    screenshot: "only-on-failure",
    // The system's Chromium if there is one. Otherwise Playwright uses its own.
    launchOptions: { executablePath: onPath("chromium", "chromium-browser", "google-chrome") },
  },
  projects: [
    { name: "tests", testDir: "tests" },
    { name: "screenshots", testDir: "screenshots" },
    { name: "corpus", testDir: "corpus" },
    { name: "bench", testDir: "bench" },
  ],
});
