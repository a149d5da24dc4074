// A site on the real better-auth package, for tests, the demo and benchmarks.
//
//   node server.mjs ['{"expiresIn": 6, "updateAge": 2}']
//
// It listens on a free loopback port, prints its URL, and exits when standard
// input closes. The options are those of Options in testsite.go, with the first
// letter in lower case and times in seconds.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { fromNodeHeaders, toNodeHandler } from "better-auth/node";
import { createAuth } from "./auth.mjs";

process.stdin.on("close", () => process.exit(0)).on("end", () => process.exit(0)).resume();

const server = createServer({ maxHeaderSize: 1 << 20, keepAliveTimeout: 0 });
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const address = `http://127.0.0.1:${server.address().port}`;

const options = JSON.parse(process.argv[2] ?? "{}");
options.baseURL ||= address;
options.basePath ||= "/api/auth";
options.password ||= "correct horse battery staple";

const site = await createAuth(options);
const authHandler = toNodeHandler(site.auth);
const stats = { passwords: 0, checks: 0 };

function json(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function page(name) {
  const html = readFileSync(new URL(`pages/${name}.html`, import.meta.url), "utf8")
    .replace("{{basePath}}", options.basePath)
    .replace("{{passkey}}", String(Boolean(options.passkey)));
  return (_, response) => response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(html);
}

const routes = {
  "GET /": page("front"),
  "GET /login": page("login"),
  "GET /welcome": page("welcome"),

  // With ?renew it extends the session and drops the Set-Cookie, as apps do by mistake.
  async "GET /api/me"(request, response, query) {
    const found = await site.auth.api.getSession({
      headers: fromNodeHeaders(request.headers),
      query: { disableRefresh: !query.has("renew"), disableCookieCache: !options.stateless },
    });
    if (found) json(response, 200, { email: found.account ?? found.user.email });
    else json(response, 401, { error: "not signed in" });
  },

  "GET /control/stats": (_, response) => json(response, 200, stats),
  "GET /control/totp-secret": (_, response) => response.end(site.totpSecret),
  async "POST /control/revoke"(_, response) {
    await site.revoke();
    json(response, 200, {});
  },
  async "POST /control/forget"(_, response) {
    await site.forget();
    json(response, 200, {});
  },
  async "POST /control/sign-in"(_, response, query) {
    response.setHeader("set-cookie", await site.signIn(query.get("email"), query.get("code")));
    json(response, 200, {});
  },
};

server.on("request", async (request, response) => {
  try {
    const { pathname, searchParams } = new URL(address + request.url);
    const route = routes[`${request.method} ${pathname}`];
    if (route) return await route(request, response, searchParams);
    if (!pathname.startsWith(`${options.basePath}/`)) return json(response, 404, { error: "not found" });

    if (request.method === "POST" && pathname.startsWith(`${options.basePath}/sign-in/`)) stats.passwords++;
    if (pathname === `${options.basePath}/get-session`) stats.checks++;
    await authHandler(request, response);
  } catch (error) {
    if (response.headersSent) response.destroy();
    else json(response, 500, { error: String(error) });
  }
});
console.log(address);
