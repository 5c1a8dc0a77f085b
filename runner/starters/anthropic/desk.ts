/** A sample app. Like your own, it imports nothing from Offbook. */
import Anthropic from "@anthropic-ai/sdk";

const client = new Anthropic();

const tool = (name: string, description: string, properties = {}): Anthropic.Tool => ({
  name,
  description,
  input_schema: { type: "object", properties },
});

const desk = {
  system: "Help with orders. Questions about money go to billing.",
  tools: [
    tool("lookup_order", "Where an order is.", { id: { type: "string" } }),
    tool("transfer_to_billing", "For charges and refunds."),
  ],
};
const billing = { system: "Answer questions about charges." };

export function newConversation() {
  let agent: typeof desk | typeof billing = desk;
  const messages: Anthropic.MessageParam[] = [];

  function runTool(name: string, input: { id?: string }) {
    if (name === "lookup_order") return { id: input.id, status: "shipped" };
    agent = billing;
    return { transferred: true };
  }

  return async (text: string) => {
    messages.push({ role: "user", content: text });
    while (true) {
      const { content } = await client.messages.create({
        model: "claude-sonnet-4-6",
        max_tokens: 1024,
        messages,
        ...agent,
      });
      messages.push({ role: "assistant", content });
      const calls = content.filter((block) => block.type === "tool_use");
      if (calls.length === 0) return content.map((block) => (block.type === "text" ? block.text : "")).join("");
      messages.push({
        role: "user",
        content: calls.map(({ id, name, input }) => ({
          type: "tool_result",
          tool_use_id: id,
          content: JSON.stringify(runTool(name, input as { id?: string })),
        })),
      });
    }
  };
}
