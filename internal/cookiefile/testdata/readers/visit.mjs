// Usage: visit.mjs BROWSER STATE URL SAVED
// Loads a storage state, opens URL, prints the page's text and saves the state again.
import { chromium } from "playwright-core";

const [executablePath, storageState, url, path] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
try {
  const context = await browser.newContext({ storageState });
  const response = await (await context.newPage()).goto(url, { timeout: 0 });
  process.stdout.write(await response.text());
  await context.storageState({ path });
} finally {
  await browser.close();
}
