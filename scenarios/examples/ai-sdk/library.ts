/** A library's help desk on the AI SDK. It streams its answers, and asks a second agent what to read. */
import { openai } from "@ai-sdk/openai";
import { type ModelMessage, ToolLoopAgent, tool } from "ai";
import { z } from "zod";

const model = openai("gpt-4.1");

const loans = [
  { title: "Emma", weeksLeft: 1, isReserved: false },
  { title: "Dune", weeksLeft: 1, isReserved: true },
];

const reviewer = new ToolLoopAgent({ model, instructions: "Suggest one book, in a sentence." });

const librarian = new ToolLoopAgent({
  model,
  instructions: "Help readers with their loans.",
  tools: {
    renew_loan: tool({
      description: "Extend a loan by three weeks.",
      inputSchema: z.object({ title: z.string() }),
      execute: async ({ title }) => {
        const loan = loans.find((each) => each.title === title);
        if (!loan || loan.isReserved) throw new Error(`${title} cannot be renewed.`);
        loan.weeksLeft += 3;
        return { weeksLeft: loan.weeksLeft };
      },
    }),
    ask_reviewer: tool({
      description: "Ask what to read next.",
      inputSchema: z.object({ taste: z.string() }),
      execute: async ({ taste }, { abortSignal }) => (await reviewer.generate({ prompt: taste, abortSignal })).text,
    }),
  },
});

export function newConversation() {
  const messages: ModelMessage[] = [];
  return async function* (text: string) {
    messages.push({ role: "user", content: text });
    const result = await librarian.stream({ messages });
    yield* result.textStream;
    messages.push(...(await result.response).messages);
  };
}
