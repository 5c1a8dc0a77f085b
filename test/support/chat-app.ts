/** Small apps on the `openai` client, for tests of `app()`. */
import { app } from "offbook";
import OpenAI from "openai";
import { converse } from "./conversation.ts";

export const client = (options = {}) =>
  new OpenAI({ apiKey: "none", baseURL: "http://127.0.0.1:9/v1", maxRetries: 0, ...options });

const PARAMETERS = { type: "object", properties: { brief: { type: "string" } } };

/** One request by the agent `name`. */
export const ask = (name, messages, { tools = {}, openai = client(), signal, ...rest } = {}) =>
  openai.chat.completions.create(
    {
      model: "gpt-4.1",
      messages: [{ role: "system", content: `You are ${name}.` }, ...messages],
      ...(Object.keys(tools).length > 0 && {
        tools: Object.keys(tools).map((tool) => ({
          type: "function",
          function: { name: tool, parameters: PARAMETERS },
        })),
      }),
      ...rest,
    },
    { signal },
  );

/** Adds `text` to `messages`, and runs the tools that the model calls until it has words. */
export async function loop(name, text, options = {}, messages = []) {
  messages.push({ role: "user", content: text });
  for (;;) {
    const { message } = (await ask(name, messages, options)).choices[0];
    messages.push(message);
    if (!message.tool_calls) return message.content;
    const results = message.tool_calls.map(async ({ id, function: { name, arguments: input } }) => ({
      role: "tool",
      tool_call_id: id,
      content: String(await options.tools[name]?.(JSON.parse(input))),
    }));
    messages.push(...(await Promise.all(results)));
  }
}

/** An app of one agent that keeps its history. */
export const chat = (name, options) => () => {
  const messages = [];
  return (text) => loop(name, text, options, messages);
};

export const named = (...names) => ({ agents: Object.fromEntries(names.map((name) => [name, `You are ${name}.`])) });

/** Runs `open` with each agent of `model` named. */
export const talk = (open, model, rest = {}) =>
  converse({ agent: app(open, named(...Object.keys(model))), caller: ["Where is my parcel?"], model, ...rest });

export const codes = (result) => result.failures.map(({ code }) => code);
