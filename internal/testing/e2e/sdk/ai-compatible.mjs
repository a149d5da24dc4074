// The AI SDK's provider for Chat Completions.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { loop } from "./ai.mjs";

const { OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: apiKey } = process.env;
const provider = createOpenAICompatible({ name: "signedin", baseURL, apiKey, includeUsage: true });

export default (way) => loop(way, { model: provider("cog-fast") });
