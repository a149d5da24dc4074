// The better-auth instance behind the test site, and its accounts.
import { createHash } from "node:crypto";
import { betterAuth } from "better-auth/minimal";
import { memoryAdapter } from "better-auth/adapters/memory";
import { admin } from "better-auth/plugins/admin";
import { username } from "better-auth/plugins/username";

const digest = (password) => createHash("sha256").update(password).digest("hex");

async function plugins(options) {
  const list = [username(), admin()];
  if (options.totp) {
    const { twoFactor } = await import("better-auth/plugins/two-factor");
    list.push(twoFactor({ skipVerificationOnEnable: true }));
  }
  if (options.passkey) {
    const { passkey } = await import("@better-auth/passkey");
    list.push(passkey());
  }
  if (options.bearer) {
    const { bearer } = await import("better-auth/plugins/bearer");
    list.push(bearer());
  }
  if (options.captcha) {
    const { captcha } = await import("better-auth/plugins/captcha");
    const siteVerifyURLOverride = `${options.baseURL}/no-provider`;
    list.push(captcha({ provider: "cloudflare-turnstile", secretKey: "unused", siteVerifyURLOverride }));
  }
  if (options.anonymous) {
    const { anonymous } = await import("better-auth/plugins/anonymous");
    list.push(anonymous());
  }
  if (options.organization) {
    const { organization } = await import("better-auth/plugins/organization");
    list.push(organization());
  }
  if (options.customSession) {
    const { customSession } = await import("better-auth/plugins/custom-session");
    list.push(customSession(async ({ user }) => ({ account: user.email })));
  }
  return list;
}

// cookieHeader is what a browser would send after the responses with these headers.
const cookieHeader = (headers) =>
  new Headers({ cookie: headers.getSetCookie().map((line) => line.split(";")[0]).join("; ") });

export async function createAuth(options) {
  const { password } = options;
  // A stateless site can end sessions only by changing the cache's version.
  let cacheVersion = 1;
  const cookieCache = { version: () => String(cacheVersion) };
  if (options.cookieCache || options.chunkedCookies) cookieCache.enabled = true;

  const tables = { user: [], session: [], account: [], verification: [], twoFactor: [], passkey: [] };
  Object.assign(tables, { organization: [], member: [], invitation: [] });
  const auth = betterAuth({
    baseURL: options.baseURL,
    basePath: options.basePath,
    trustedOrigins: ["http://127.0.0.1:*", "http://localhost:*"],
    secret: "a secret for tests and for nothing else 0123456789",
    database: options.stateless ? undefined : memoryAdapter(tables),
    telemetry: { enabled: false },
    logger: { disabled: true },
    rateLimit: { enabled: Boolean(options.rateLimit) },
    emailAndPassword: {
      enabled: true,
      requireEmailVerification: true,
      disableSignUp: true,
      password: {
        hash: async (text) => digest(text),
        verify: async ({ hash, password: text }) => hash === digest(text),
      },
    },
    user: { additionalFields: { notes: { type: "string", required: false } } },
    session: {
      expiresIn: options.expiresIn || undefined,
      updateAge: options.updateAge || undefined,
      deferSessionRefresh: options.deferRefresh,
      disableSessionRefresh: options.disableRefresh,
      cookieCache,
    },
    advanced: {
      useSecureCookies: Boolean(options.secureCookies),
      cookiePrefix: options.cookiePrefix || undefined,
      cookies: options.tokenCookieName ? { session_token: { name: options.tokenCookieName } } : undefined,
    },
    plugins: await plugins(options),
  });
  const { adapter } = await auth.$context;

  async function addAccount(name, fields) {
    const dates = { createdAt: new Date(), updatedAt: new Date() };
    const notes = options.chunkedCookies ? "x".repeat(6000) : undefined;
    const user = await adapter.create({
      model: "user",
      data: { name, username: name, email: `${name}@example.com`, emailVerified: true, notes, ...dates, ...fields },
    });
    await adapter.create({
      model: "account",
      data: { userId: user.id, accountId: user.id, providerId: "credential", password: digest(password), ...dates },
    });
  }
  await addAccount("ada");
  await addAccount("grace");
  await addAccount("unverified", { emailVerified: false });
  await addAccount("banned", { banned: true });

  if (options.organization) {
    await auth.api.createOrganization({ body: { name: "Acme", slug: "acme", userId: tables.user[0].id } });
  }

  const forget = () => adapter.deleteMany({ model: "session", where: [] });
  const sendPassword = (email) => auth.api.signInEmail({ body: { email, password }, returnHeaders: true });

  let totpSecret = "";
  if (options.totp) {
    const { headers } = await sendPassword("ada@example.com");
    const { totpURI } = await auth.api.enableTwoFactor({ body: { password }, headers: cookieHeader(headers) });
    totpSecret = new URL(totpURI).searchParams.get("secret");
    await forget();
  }

  return {
    auth,
    totpSecret,
    forget,

    async revoke() {
      if (options.stateless) cacheVersion++;
      await forget();
    },

    // signIn returns the Set-Cookie lines of a whole sign-in, past the rate limiter.
    async signIn(email, code) {
      const steps = options.passkey
        ? [await auth.api.generatePasskeyAuthenticationOptions({ headers: new Headers(), returnHeaders: true })]
        : [];
      const first = await sendPassword(email);
      steps.push(first);
      if (first.response.twoFactorRedirect) {
        steps.push(await auth.api.verifyTOTP({ body: { code }, headers: cookieHeader(first.headers), returnHeaders: true }));
      }
      return steps.flatMap((step) => step.headers.getSetCookie());
    },
  };
}
