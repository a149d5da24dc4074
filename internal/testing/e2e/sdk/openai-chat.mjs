// A tool loop with the openai package's Chat Completions.
import OpenAI from "openai";
import { zodFunction } from "openai/helpers/zod";
import { description, name, parameters, prompt, readTask } from "./loop.mjs";

export default async function (way) {
  const stream = way === "streamed";
  const runner = new OpenAI().chat.completions.runTools({
    model: "cog-fast",
    messages: [{ role: "developer", content: "Be brief." }, { role: "user", content: prompt }],
    tools: [zodFunction({ name, description, parameters, function: readTask })],
    ...(stream && { stream, stream_options: { include_usage: true } }),
  });
  const text = await runner.finalContent();
  const turns = runner.allChatCompletions();
  return {
    text,
    ids: turns.map((turn) => (turn.choices[0].message.tool_calls ?? []).map((call) => call.id)),
    tokens: turns.at(-1).usage.total_tokens,
  };
}
