import { appendFileSync, existsSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { betterAuth } from "better-auth";
import { memoryAdapter } from "better-auth/adapters/memory";
import { fromNodeHeaders, toNodeHandler } from "better-auth/node";
import { genericOAuth } from "better-auth/plugins";

const { ADDRESS, PORT, ORIGIN, PROVIDER, LABEL, TTL } = process.env;
const ttl = Number(TTL || 604800);
const db = { user: [], session: [], account: [], verification: [] };

const acme = {
  providerId: "acme",
  clientId: "app",
  clientSecret: "app-secret",
  authentication: "basic",
  discoveryUrl: `${PROVIDER}/.well-known/openid-configuration`,
  scopes: ["openid", "email", "profile"],
};
const auth = betterAuth({
  baseURL: ORIGIN,
  secret: crypto.randomUUID(),
  database: memoryAdapter(db),
  telemetry: { enabled: false },
  session: { expiresIn: ttl, updateAge: ttl / 7 },
  plugins: [genericOAuth({ config: [acme] })],
});

const loginPage = `<title>Sign in</title><h1>Notes</h1><button>${LABEL || "Sign in with SSO"}</button><script>
document.querySelector("button").onclick = async () => {
  const answer = await fetch("/api/auth/sign-in/social", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: '{"provider":"acme","callbackURL":"/"}',
  });
  location = (await answer.json()).url;
};
</script>`;

createServer(async (req, res) => {
  if (existsSync("revoked")) {
    db.session.length = 0;
    rmSync("revoked");
  }
  if (req.url.startsWith("/api/auth/")) return toNodeHandler(auth)(req, res);
  const who = await auth.api.getSession({ headers: fromNodeHeaders(req.headers), query: { disableRefresh: true } });
  if (req.url === "/api/notes") {
    if (!who) return res.writeHead(401).end("null");
    if (req.method === "POST") appendFileSync("notes", "note\n");
    return res.end('["ada-private-note"]');
  }
  if (!who && req.url !== "/login") return res.writeHead(302, { location: "/login" }).end();
  res.writeHead(200, { "content-type": "text/html" }).end(who ? `<h1>Hello ${who.user.email}</h1>` : loginPage);
}).listen(PORT, ADDRESS);
