/** A sample app. Like your own, it imports nothing from Offbook. */
import { type Content, type GenerateContentConfig, GoogleGenAI } from "@google/genai";

const client = new GoogleGenAI({});

const declaration = (name: string, description: string, properties = {}) => ({
  name,
  description,
  parametersJsonSchema: { type: "object", properties },
});

const desk: GenerateContentConfig = {
  systemInstruction: "Help with orders. Questions about money go to billing.",
  tools: [
    {
      functionDeclarations: [
        declaration("lookup_order", "Where an order is.", { id: { type: "string" } }),
        declaration("transfer_to_billing", "For charges and refunds."),
      ],
    },
  ],
};
const billing: GenerateContentConfig = { systemInstruction: "Answer questions about charges." };

export function newConversation() {
  let agent = desk;
  const contents: Content[] = [];

  function runTool(name: string | undefined, input: { id?: string } = {}) {
    if (name === "lookup_order") return { id: input.id, status: "shipped" };
    agent = billing;
    return { transferred: true };
  }

  return async (text: string) => {
    contents.push({ role: "user", parts: [{ text }] });
    while (true) {
      const response = await client.models.generateContent({ model: "gemini-2.5-flash", contents, config: agent });
      contents.push(response.candidates?.[0]?.content ?? {});
      if (!response.functionCalls?.length) return response.text;
      const parts = response.functionCalls.map(({ id, name, args }) => ({
        functionResponse: { id, name, response: { output: runTool(name, args) } },
      }));
      contents.push({ role: "user", parts });
    }
  };
}
