// A tool loop with the Vercel AI SDK, for any of its providers.
import { generateText, stepCountIs, streamText, tool } from "ai";
import { description, name, parameters, prompt, readTask } from "./loop.mjs";

export async function loop(way, settings) {
  const request = {
    ...settings,
    prompt,
    tools: { [name]: tool({ description, inputSchema: parameters, execute: readTask }) },
    stopWhen: stepCountIs(10),
  };
  let result;
  if (way === "streamed") {
    result = streamText({ ...request, onError() {} });
    for await (const part of result.fullStream) {
      if (part.type === "error") throw part.error;
    }
  } else {
    result = await generateText(request);
  }
  const steps = await result.steps;
  return {
    text: steps.at(-1).text,
    ids: steps.map((step) => step.toolCalls.map((call) => call.toolCallId)),
    tokens: steps.at(-1).usage.totalTokens,
  };
}
