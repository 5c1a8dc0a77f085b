/** A sample app. Like your own, it imports nothing from Offbook. */
import { openai } from "@ai-sdk/openai";
import { generateText, type ModelMessage, type ToolSet, tool } from "ai";
import { z } from "zod";

const model = openai("gpt-4.1");

export function newConversation() {
  const billing = { system: "Answer questions about charges." };
  const desk = {
    system: "Help with orders. Questions about money go to billing.",
    tools: {
      lookup_order: tool({
        description: "Where an order is.",
        inputSchema: z.object({ id: z.string() }),
        execute: async ({ id }) => ({ id, status: "shipped" }),
      }),
      transfer_to_billing: tool({
        description: "For charges and refunds.",
        inputSchema: z.object({}),
        execute: async () => {
          agent = billing;
          return "Transferred.";
        },
      }),
    },
  };
  let agent: { system: string; tools?: ToolSet } = desk;
  const messages: ModelMessage[] = [];

  return async (text: string) => {
    messages.push({ role: "user", content: text });
    while (true) {
      const result = await generateText({ model, messages, ...agent });
      messages.push(...result.response.messages);
      if (result.toolCalls.length === 0) return result.text;
    }
  };
}
