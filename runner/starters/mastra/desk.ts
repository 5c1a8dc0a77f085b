/** A sample app. Like your own, it imports nothing from Offbook. */
import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { z } from "zod";

const model = "openai/gpt-4.1";

const billing = new Agent({ id: "billing", name: "billing", instructions: "Answer questions about charges.", model });

const desk = new Agent({
  id: "desk",
  name: "desk",
  instructions: "Help with orders. Questions about money go to billing.",
  model,
  tools: {
    lookup_order: createTool({
      id: "lookup_order",
      description: "Where an order is.",
      inputSchema: z.object({ id: z.string() }),
      execute: async ({ id }) => ({ id, status: "shipped" }),
    }),
    transfer_to_billing: createTool({
      id: "transfer_to_billing",
      description: "For charges and refunds.",
      inputSchema: z.object({}),
      execute: async () => "Transferred.",
    }),
  },
});

export function newConversation() {
  let agent: Agent = desk;
  const messages: Extract<Parameters<Agent["generate"]>[0], unknown[]> = [];

  return async (text: string) => {
    messages.push({ role: "user", content: text });
    while (true) {
      const result = await agent.generate(messages, { maxSteps: 1 });
      messages.push(...(result.response.messages ?? []));
      if (result.toolCalls.length === 0) return result.text;
      if (result.toolCalls.some(({ payload }) => payload.toolName === "transfer_to_billing")) agent = billing;
    }
  };
}
