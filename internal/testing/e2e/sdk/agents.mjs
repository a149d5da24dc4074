// A tool loop with the OpenAI Agents SDK.
import { Agent, run, setTracingDisabled, tool } from "@openai/agents";
import { callIds, description, name, parameters, prompt, readTask } from "./loop.mjs";

setTracingDisabled(true);

export default async function (way) {
  const tools = [tool({ name, description, parameters, execute: readTask })];
  const agent = new Agent({ name: "Investigator", model: "cog-fast", instructions: "Be brief.", tools });
  const result = await run(agent, prompt, { stream: way === "streamed" });
  await result.completed;
  return {
    text: result.finalOutput,
    ids: result.rawResponses.map((response) => callIds(response.output)),
    tokens: result.rawResponses.at(-1).usage.totalTokens,
  };
}
