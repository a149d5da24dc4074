import { randomUUID } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { ExpressAuth, getSession } from "@auth/express";
import Credentials from "@auth/express/providers/credentials";
import express from "express";

const { ADDRESS, PORT, PASSWORD, TTL } = process.env;
const email = "ada@example.test";
const epoch = () => readFileSync("epoch", "utf8");

const config = {
  secret: randomUUID(),
  trustHost: true,
  basePath: "/api/auth",
  session: { maxAge: Number(TTL || 2592000) },
  providers: [
    Credentials({
      credentials: { email: { label: "Email" }, password: { label: "Password", type: "password" } },
      authorize: (given) => (given.email === email && given.password === PASSWORD ? { id: "1", email } : null),
    }),
  ],
  callbacks: {
    jwt({ token, user }) {
      if (user) return { ...token, epoch: epoch() };
      return token.epoch === epoch() ? token : null;
    },
  },
};

const app = express();
app.use("/api/auth", ExpressAuth(config));
app.use(async (req, res, next) => {
  res.locals.user = (await getSession(req, config))?.user;
  next();
});
app.get("/", (req, res) => {
  if (!res.locals.user) return res.send('<h1>Notes</h1><a href="/api/auth/signin">Sign in</a>');
  res.send(`<h1>Hello ${res.locals.user.email}</h1>`);
});
app.get("/dashboard", (req, res) => {
  if (!res.locals.user) return res.redirect("/api/auth/signin?callbackUrl=/dashboard");
  res.send("<h1>ada-private-note</h1>");
});
app.all("/api/notes", (req, res) => {
  if (!res.locals.user) return res.status(401).json({ error: "unauthorized" });
  if (req.method === "POST") appendFileSync("notes", "note\n");
  res.json(["ada-private-note"]);
});
app.listen(PORT, ADDRESS);
