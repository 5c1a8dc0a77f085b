/** A sample app. Like your own, it imports nothing from Offbook. */
import OpenAI from "openai";

const client = new OpenAI();

const functionTool = (name: string, description: string, properties = {}): OpenAI.ChatCompletionTool => ({
  type: "function",
  function: { name, description, parameters: { type: "object", properties } },
});

const desk = {
  instructions: "Help with orders. Questions about money go to billing.",
  tools: [
    functionTool("lookup_order", "Where an order is.", { id: { type: "string" } }),
    functionTool("transfer_to_billing", "For charges and refunds."),
  ],
};
const billing = { instructions: "Answer questions about charges.", tools: undefined };

export function newConversation() {
  let agent: typeof desk | typeof billing = desk;
  const messages: OpenAI.ChatCompletionMessageParam[] = [];

  function runTool(name: string, input: { id?: string }) {
    if (name === "lookup_order") return { id: input.id, status: "shipped" };
    agent = billing;
    return { transferred: true };
  }

  return async (text: string) => {
    messages.push({ role: "user", content: text });
    while (true) {
      const { choices } = await client.chat.completions.create({
        model: "gpt-4.1",
        messages: [{ role: "system", content: agent.instructions }, ...messages],
        tools: agent.tools,
      });
      const message = choices[0]?.message;
      if (message) messages.push(message);
      if (!message?.tool_calls?.length) return message?.content;
      for (const call of message.tool_calls) {
        if (call.type !== "function") continue;
        const result = runTool(call.function.name, JSON.parse(call.function.arguments));
        messages.push({ role: "tool", tool_call_id: call.id, content: JSON.stringify(result) });
      }
    }
  };
}
