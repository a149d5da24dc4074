// Runs a tool loop with the Vercel AI SDK, and prints what happened.
// Usage: node vercel.mjs BASE_URL KEY whole|streamed
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { description, parameters, prompt, readTask, report } from "./loop.mjs";

const [baseURL, apiKey, way] = process.argv.slice(2);
const provider = createOpenAICompatible({ name: "signedin", baseURL, apiKey, includeUsage: true });

await report(async () => {
  const request = {
    model: provider("cog-fast"),
    prompt,
    tools: { read_scheduled_task: tool({ description, inputSchema: parameters, execute: readTask }) },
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
});
