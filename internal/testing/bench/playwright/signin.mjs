// The plain scripts that a person would write, one for each app. Each goes straight to the form, signs in, checks the
// session on a private route, and prints it. They wait as Playwright does by default, and never for a fixed time.
import { chromium } from "playwright-core";

const [executablePath, app, origin, user, password, privatePath, memberText] = process.argv.slice(2);

// A script returns the headers that the session needs besides its cookies, if there are any.
const scripts = {
  async "better-auth"(page) {
    await page.goto("/login");
    await page.getByLabel("Email").fill(user);
    await page.getByLabel("Password").fill(password);
    await page.getByRole("button", { name: "Log in" }).click();
    await page.waitForURL("**/welcome");
  },
  async directus(page) {
    await page.goto("/admin/login");
    await page.fill("input[type=email]", user);
    await page.fill("input[type=password]", password);
    await page.click("button[type=submit]");
    await page.waitForURL((url) => !url.pathname.endsWith("/login"));
  },
  async "django-admin"(page) {
    await page.goto("/admin/login/?next=/admin/");
    await page.fill("#id_username", user);
    await page.fill("#id_password", password);
    await page.click("input[type=submit]");
    await page.waitForURL("/admin/");
  },
  async gitea(page) {
    await page.goto("/user/login");
    await page.fill("#user_name", user);
    await page.fill("#password", password);
    await page.getByRole("button", { name: "Sign In", exact: true }).click();
    await page.waitForURL("/");
  },
  async "node-red"(page) {
    await page.goto("/");
    await page.fill("#node-dialog-login-username", user);
    await page.fill("#node-dialog-login-password", password);
    await page.click("#node-dialog-login-submit");
    const tokens = await page.waitForFunction(() => localStorage.getItem("auth-tokens"));
    return { Authorization: `Bearer ${JSON.parse(await tokens.jsonValue()).access_token}` };
  },
  async wordpress(page) {
    await page.goto("/wp-login.php");
    await page.fill("#user_login", user);
    await page.fill("#user_pass", password);
    await page.click("#wp-submit");
    await page.waitForURL("**/wp-admin/**");
  },
};

const browser = await chromium.launch({ executablePath, chromiumSandbox: process.getuid() !== 0 });
const page = await browser.newPage({ baseURL: origin });
const headers = await scripts[app](page);
const response = await page.request.get(privatePath, { headers });
if (!(await response.text()).includes(memberText)) throw new Error("not signed in");
console.log(JSON.stringify({ cookies: await page.context().cookies(), headers }));
await browser.close();
