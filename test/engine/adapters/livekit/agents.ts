import { llm, voice } from "@livekit/agents";
import { livekit } from "offbook/livekit";
import { converse } from "../../../support/conversation.ts";

export const does = (execute, options = {}) => llm.tool({ description: "A tool.", execute, ...options });
export const agentOf = (id, options = {}) => voice.Agent.create({ id, instructions: `Be ${id}.`, ...options });
export const greets = (ctx) => void ctx.session.generateReply();

/** A task that greets, and completes with "yes" when its model calls `finish`. */
export function taskOf(id, options = {}) {
  const task = voice.AgentTask.create({
    id,
    instructions: `Be ${id}.`,
    onEnter: greets,
    tools: { finish: does(async () => task.complete("yes")) },
    ...options,
  });
  return task;
}

/** Runs a scenario whose first agent is "a", made with `options`. */
export const talkTo = (options, { session, ...rest }) =>
  converse({ agent: livekit(() => agentOf("a", options), session), ...rest });
