import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const { ADDRESS, PORT, ORIGIN, CALLBACK, CONSENT, PASSWORD } = process.env;
const email = "ada@example.test";

async function grantEverything({ oidc: { session } }) {
  const grant = new provider.Grant({ clientId: "app", accountId: session.accountId });
  grant.addOIDCScope("openid email profile");
  await grant.save();
  return grant;
}

const provider = new Provider(ORIGIN, {
  clients: [{ client_id: "app", client_secret: "app-secret", redirect_uris: [CALLBACK] }],
  pkce: { required: () => false },
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  conformIdTokenClaims: false,
  cookies: { keys: ["test"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, name: "Ada", email, email_verified: true }) }),
  loadExistingGrant: CONSENT === "0" ? grantEverything : undefined,
});
const serve = provider.callback();

// The library's own pages take any password, so it is checked here.
createServer(async (req, res) => {
  if (req.method === "POST" && req.url.startsWith("/interaction/")) {
    req.body = Object.fromEntries(new URLSearchParams(await text(req)));
    const isRight = req.body.login === email && req.body.password === PASSWORD;
    if (req.body.prompt === "login" && !isRight) return res.writeHead(303, { location: req.url }).end();
  }
  serve(req, res);
}).listen(PORT, ADDRESS);
