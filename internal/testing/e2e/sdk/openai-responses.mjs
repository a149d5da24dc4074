// A tool loop with the openai package's Responses.
import OpenAI from "openai";
import { zodResponsesFunction } from "openai/helpers/zod";
import { callIds, description, name, parameters, prompt, readTask } from "./loop.mjs";

export default async function (way) {
  const { responses } = new OpenAI();
  const input = [{ role: "user", content: prompt }];
  const tools = [zodResponsesFunction({ name, description, parameters })];
  const request = { model: "cog-fast", instructions: "Be brief.", input, tools };
  const ids = [];
  for (;;) {
    const response = await (way === "streamed" ? responses.stream(request).finalResponse() : responses.parse(request));
    ids.push(callIds(response.output));
    const calls = response.output.filter((item) => item.type === "function_call");
    if (calls.length === 0) return { text: response.output_text, ids, tokens: response.usage.total_tokens };
    input.push(...response.output);
    for (const call of calls) {
      input.push({ type: "function_call_output", call_id: call.call_id, output: await readTask(call.parsed_arguments) });
    }
  }
}
