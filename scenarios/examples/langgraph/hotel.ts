/** A hotel's front desk as a LangGraph graph. Reception hands the guest over to housekeeping, who keeps them. */
import { type StructuredTool, tool } from "@langchain/core/tools";
import { MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";

type State = typeof MessagesAnnotation.State;

const model = new ChatOpenAI({ model: "gpt-4.1" });

const findBooking = tool(async ({ guest }) => JSON.stringify({ guest, room: 12, checkOut: "11:00" }), {
  name: "find_booking",
  description: "A guest's room and check-out time.",
  schema: z.object({ guest: z.string() }),
});

const transferToHousekeeping = tool(async () => "Transferred.", {
  name: "transfer_to_housekeeping",
  description: "For anything that a room needs.",
  schema: z.object({}),
});

const sendItem = tool(async ({ item, room }) => `Sent ${item} to room ${room}.`, {
  name: "send_item",
  description: "Have something brought to a room.",
  schema: z.object({ item: z.string(), room: z.number() }),
});

const agent =
  (instructions: string, tools: StructuredTool[]) =>
  async ({ messages }: State) => ({
    messages: [await model.bindTools(tools).invoke([{ role: "system", content: instructions }, ...messages])],
  });

const activeAgent = ({ messages }: State) =>
  messages.some(({ name }) => name === "transfer_to_housekeeping") ? "housekeeping" : "reception";

const graph = new StateGraph(MessagesAnnotation)
  .addNode("reception", agent("Answer questions about bookings.", [findBooking, transferToHousekeeping]))
  .addNode("housekeeping", agent("Look after the rooms.", [sendItem]))
  .addNode("tools", new ToolNode([findBooking, transferToHousekeeping, sendItem]))
  .addConditionalEdges(START, activeAgent)
  .addConditionalEdges("reception", toolsCondition)
  .addConditionalEdges("housekeeping", toolsCondition)
  .addConditionalEdges("tools", activeAgent)
  .compile({ checkpointer: new MemorySaver() });

export function newConversation() {
  const config = { configurable: { thread_id: crypto.randomUUID() } };
  return async (text: string) => {
    const { messages } = await graph.invoke({ messages: [{ role: "user", content: text }] }, config);
    return messages.at(-1)?.text;
  };
}
