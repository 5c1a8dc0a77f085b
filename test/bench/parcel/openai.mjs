/** "parcel" on the `openai` client: one agent with one tool, over Chat Completions. */
import OpenAI from "openai";

const parameters = { type: "object", properties: { id: { type: "string" } }, required: ["id"] };
const tools = [{ type: "function", function: { name: "find_parcel", description: "Find a parcel.", parameters } }];

export function newConversation(options) {
  const client = new OpenAI({ apiKey: "none", ...options });
  const messages = [{ role: "system", content: "You track parcels." }];
  return async (text) => {
    messages.push({ role: "user", content: text });
    for (;;) {
      const { message } = (await client.chat.completions.create({ model: "gpt-4.1", messages, tools })).choices[0];
      messages.push(message);
      if (!message.tool_calls) return message.content;
      for (const { id, function: made } of message.tool_calls) {
        const content = JSON.stringify({ ...JSON.parse(made.arguments), status: "delivered" });
        messages.push({ role: "tool", tool_call_id: id, content });
      }
    }
  };
}
