// What the two SDKs' loops share.
import { z } from "zod";

export const prompt = "What changed in this host's scheduled tasks?";
export const description = "Return the XML of a scheduled task by name.";
export const parameters = z.object({ name: z.string() });
export const readTask = async ({ name }) => `<Task>${name}</Task>`;

// Prints the loop's outcome, or the error that the SDK made of a failure, as JSON.
export async function report(loop) {
  const outcome = await loop().catch((error) => ({ error: error.message, status: error.status ?? error.statusCode }));
  console.log(JSON.stringify(outcome));
}
