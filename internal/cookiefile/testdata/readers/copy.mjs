// Usage: copy.mjs BROWSER URL FOLDER
// Opens URL, whose page must fetch /api/me, and saves that request in each form that
// Chromium's own DevTools copy or export. It also saves Playwright's HAR and storage state.
import { readFileSync, writeFileSync } from "node:fs";
import { chromium } from "playwright-core";

const [executablePath, url, folder] = process.argv.slice(2);
const context = await chromium.launchPersistentContext(`${folder}/profile`, {
  executablePath,
  args: ["--remote-debugging-port=0", "--remote-allow-origins=*"],
  recordHar: { path: `${folder}/playwright.har`, urlFilter: `${new URL(url).origin}/**` },
});
try {
  context.setDefaultTimeout(120_000);
  const page = await context.newPage();
  const { targetInfo } = await (await context.newCDPSession(page)).send("Target.getTargetInfo");
  const host = "127.0.0.1:" + readFileSync(`${folder}/profile/DevToolsActivePort`, "utf8").split("\n")[0];
  const tools = await context.newPage();
  await tools.goto(`http://${host}/devtools/devtools_app.html?ws=${host}/devtools/page/${targetInfo.targetId}&panel=network`);
  await tools.waitForSelector(".network-log-grid", { state: "attached" });
  await page.goto(url);

  const copies = await tools.evaluate(async () => {
    const { NetworkLog } = (await import("./models/logs/logs.js")).NetworkLog;
    const { NetworkLogView } = (await import("./panels/network/network.js")).NetworkLogView;
    const { Log } = (await import("./models/har/har.js")).Log;
    const all = () => NetworkLog.instance().requests();
    const wanted = (r) => r.url().endsWith("/api/me") && r.finished && r.hasExtraRequestInfo();
    while (!all().some(wanted)) await new Promise((resolve) => setTimeout(resolve, 50));
    const request = all().find(wanted);
    const view = NetworkLogView.prototype;
    const har = async (sanitize) => JSON.stringify({ log: await Log.build(all(), { sanitize }) }, null, 2);
    return {
      "fetch-browser.txt": await view.generateFetchCall(request, 0),
      "fetch-node.txt": await view.generateFetchCall(request, 1),
      "curl-bash.txt": await NetworkLogView.generateCurlCommand(request, "unix"),
      "curl-cmd.txt": await NetworkLogView.generateCurlCommand(request, "win"),
      "powershell.txt": await view.generatePowerShellCommand(request),
      "chrome.har": await har(false),
      "sanitized.har": await har(true),
    };
  });
  for (const [name, text] of Object.entries(copies)) writeFileSync(`${folder}/${name}`, text + "\n");
  await tools.close();
  await context.storageState({ path: `${folder}/state.json` });
} finally {
  await context.close();
}
