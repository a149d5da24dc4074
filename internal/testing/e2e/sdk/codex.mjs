// Runs Codex CLI in $HOME, with the settings that docs/conol.md gives. The way is the model's name.
import { spawn } from "node:child_process";
import fs from "node:fs";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { prompt } from "./loop.mjs";

const near = (path) => fileURLToPath(new URL(path, import.meta.url));
const [, documented] = fs.readFileSync(near("../../../../docs/conol.md"), "utf8").match(/### Codex.*?```toml\n(.*?)```/s);
const noCallsHome = [
  "check_for_update_on_startup=false",
  "analytics.enabled=false",
  "feedback.enabled=false",
  'otel.metrics_exporter="none"',
];

export default async function (model) {
  const home = process.env.HOME;
  fs.mkdirSync(`${home}/.codex`, { recursive: true });
  fs.writeFileSync(`${home}/.codex/config.toml`, documented);
  const args = ["exec", "--json", "--skip-git-repo-check", "--sandbox", "workspace-write", "--model", model, prompt];
  const codex = spawn(
    process.execPath,
    [near("node_modules/@openai/codex/bin/codex.js"), ...noCallsHome.flatMap((setting) => ["-c", setting]), ...args],
    { cwd: home, stdio: ["ignore", "pipe", "inherit"] },
  );
  const events = (await text(codex.stdout)).trim().split("\n").map((line) => JSON.parse(line));
  const last = events.at(-1);
  if (last.type !== "turn.completed") throw new Error(last.error?.message ?? JSON.stringify(last));
  return { text: events.findLast((event) => event.item?.type === "agent_message").item.text };
}
