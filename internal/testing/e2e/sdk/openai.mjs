// Runs a tool loop with the official openai package, and prints what happened.
// Usage: node openai.mjs BASE_URL KEY whole|streamed
import OpenAI from "openai";
import { zodFunction } from "openai/helpers/zod";
import { description, parameters, prompt, readTask, report } from "./loop.mjs";

const [baseURL, apiKey, way] = process.argv.slice(2);
const client = new OpenAI({ baseURL, apiKey });

await report(async () => {
  const stream = way === "streamed";
  const runner = client.chat.completions.runTools({
    model: "cog-fast",
    messages: [{ role: "developer", content: "Be brief." }, { role: "user", content: prompt }],
    tools: [zodFunction({ name: "read_scheduled_task", description, parameters, function: readTask })],
    ...(stream && { stream, stream_options: { include_usage: true } }),
  });
  const text = await runner.finalContent();
  const turns = runner.allChatCompletions();
  return {
    text,
    ids: turns.map((turn) => (turn.choices[0].message.tool_calls ?? []).map((call) => call.id)),
    tokens: turns.at(-1).usage.total_tokens,
  };
});
