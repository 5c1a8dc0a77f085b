/** A sample app. Like your own, it imports nothing from Offbook. */
import { tool } from "@langchain/core/tools";
import { END, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";

type State = typeof MessagesAnnotation.State;

const model = new ChatOpenAI({ model: "gpt-4.1" });

const tools = [
  tool(async ({ id }) => JSON.stringify({ id, status: "shipped" }), {
    name: "lookup_order",
    description: "Where an order is.",
    schema: z.object({ id: z.string() }),
  }),
  tool(async () => "Transferred.", {
    name: "transfer_to_billing",
    description: "For charges and refunds.",
    schema: z.object({}),
  }),
];

const agent =
  (instructions: string, offered: typeof tools = []) =>
  async ({ messages }: State) => {
    const caller = offered.length > 0 ? model.bindTools(offered) : model;
    return { messages: [await caller.invoke([{ role: "system", content: instructions }, ...messages])] };
  };

const activeAgent = ({ messages }: State) =>
  messages.some(({ name }) => name === "transfer_to_billing") ? "billing" : "desk";

const graph = new StateGraph(MessagesAnnotation)
  .addNode("desk", agent("Help with orders. Questions about money go to billing.", tools))
  .addNode("billing", agent("Answer questions about charges."))
  .addNode("tools", new ToolNode(tools))
  .addConditionalEdges(START, activeAgent)
  .addConditionalEdges("desk", toolsCondition)
  .addConditionalEdges("tools", activeAgent)
  .addEdge("billing", END)
  .compile({ checkpointer: new MemorySaver() });

export function newConversation() {
  const config = { configurable: { thread_id: crypto.randomUUID() } };
  return async (text: string) => {
    const { messages } = await graph.invoke({ messages: [{ role: "user", content: text }] }, config);
    return messages.at(-1)?.text;
  };
}
