import { existsSync } from "node:fs";
import path from "node:path";
import { defineConfig } from "@playwright/test";

/** The system's Chromium if there is one. Otherwise Playwright uses its own. */
function systemChromium(): string | undefined {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  return ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => folders.map((folder) => path.join(folder, name)))
    .find((file) => existsSync(file));
}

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
    launchOptions: { executablePath: systemChromium() },
  },
  projects: [
    { name: "tests", testDir: "tests" },
    { name: "screenshots", testDir: "screenshots" },
    { name: "corpus", testDir: "corpus" },
    { name: "bench", testDir: "bench" },
  ],
});
