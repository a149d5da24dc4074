// The plain script that a person would write: it signs in, checks the session and prints the token.
import { chromium } from "playwright-core";

const [executablePath, url, user, password] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, chromiumSandbox: process.getuid() !== 0 });
const page = await browser.newPage();
await page.goto(`${url}/login`);
await page.getByLabel("Email").fill(user);
await page.getByLabel("Password").fill(password);
await page.getByRole("button", { name: "Log in" }).click();
await page.waitForURL("**/welcome");
const response = await page.request.get(`${url}/api/auth/get-session`);
if (!(await response.json())) throw new Error("not signed in");
console.log((await page.context().cookies()).find((c) => c.name.endsWith("session_token")).value);
await browser.close();
