/** "parcel" on the AI SDK: one agent with one tool, over Chat Completions. */
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

export function newConversation(options) {
  const model = createOpenAI({ apiKey: "none", ...options }).chat("gpt-4.1");
  const find_parcel = tool({
    description: "Find a parcel.",
    inputSchema: z.object({ id: z.string() }),
    execute: ({ id }) => ({ id, status: "delivered" }),
  });
  const settings = { model, system: "You track parcels.", tools: { find_parcel }, stopWhen: stepCountIs(5) };
  const messages = [];
  return async (content) => {
    messages.push({ role: "user", content });
    const { text, response } = await generateText({ ...settings, messages });
    messages.push(...response.messages);
    return text;
  };
}
