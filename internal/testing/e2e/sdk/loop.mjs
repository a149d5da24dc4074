// What the SDKs' tool loops share.
import { z } from "zod";

export const prompt = "What changed in this host's scheduled tasks?";
export const name = "read_scheduled_task";
export const description = "Return the XML of a scheduled task by name.";
export const parameters = z.object({ name: z.string() });
export const readTask = async (task) => `<Task>${task.name}</Task>`;

// Returns the ids of the calls among the output items of a response.
export const callIds = (items) =>
  items.filter((item) => item.type === "function_call").map((call) => call.call_id ?? call.callId);
