// The AI SDK's default provider, which uses Responses. The way "unset" leaves out the one setting that it needs.
import { openai } from "@ai-sdk/openai";
import { loop } from "./ai.mjs";

export default function (way) {
  const providerOptions = way === "unset" ? {} : { openai: { store: false } };
  return loop(way, { model: openai("cog-fast"), providerOptions });
}
