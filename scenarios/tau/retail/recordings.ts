/** Reads a τ²-bench results file. */
import { priceUsage, type TranscriptMessage } from "offbook";
import { readDatasetFile } from "../location.ts";
import type { RetailTask } from "./task.ts";

interface RecordedMessage {
  role: string;
  content?: string | null;
  tool_calls?: { name: string; arguments: unknown }[] | null;
  timestamp?: string | null;
  cost?: number | null;
  usage?: { prompt_tokens: number; completion_tokens: number } | null;
}

interface Tau2ResultsFile {
  info: { agent_info: { llm: string }; environment_info: { domain_name: string } };
  tasks: RetailTask[];
  simulations: { task_id: string; trial?: number | null; messages: RecordedMessage[] }[];
}

export interface RetailRecordings {
  /** The model that played the agent. */
  model: string;
  /** Each task with its conversations, in the order of their trials. These begin after the agent's fixed greeting. */
  tasks: { task: RetailTask; trials: TranscriptMessage[][] }[];
}

export function readRecordings(): RetailRecordings {
  const { info, tasks, simulations }: Tau2ResultsFile = JSON.parse(
    readDatasetFile("TAU2_RESULTS", "a τ²-bench results file"),
  );
  const domain = info?.environment_info?.domain_name;
  if (domain !== "retail") throw new Error(`TAU2_RESULTS must hold results of the retail domain, not of ${domain}.`);
  const model = info.agent_info.llm;
  simulations.sort((a, b) => (a.trial ?? 0) - (b.trial ?? 0));
  const recorded = tasks.map((task) => ({
    task,
    trials: simulations
      .filter(({ task_id }) => task_id === task.id)
      .map(({ messages }) => toTranscriptMessages(messages, model)),
  }));
  return { model, tasks: recorded.filter(({ trials }) => trials.length > 0) };
}

function toTranscriptMessages(messages: RecordedMessage[], model: string): TranscriptMessage[] {
  const transcript = messages.map((message, index) => ({
    role: message.role,
    content: message.content,
    tool_calls: message.tool_calls?.map((call) => ({
      function: { name: call.name, arguments: JSON.stringify(call.arguments) },
    })),
    ...(message.role === "assistant" && {
      latencyMs: elapsedMs(messages[index - 1]?.timestamp, message.timestamp),
      usage: tokenUsageOfMessage(message, model),
    }),
  }));
  return transcript.slice(transcript[0]?.role === "assistant" ? 1 : 0);
}

/** Timestamps have no zone. Reading them as UTC keeps a change of clocks out of the difference. */
function elapsedMs(from: RecordedMessage["timestamp"], to: RecordedMessage["timestamp"]): number | undefined {
  const difference = Date.parse(`${to}Z`) - Date.parse(`${from}Z`);
  return difference >= 0 ? difference : undefined;
}

/** The file has each call's bill but not its cached tokens. They follow from how far the bill is below list price. */
function tokenUsageOfMessage({ usage, cost }: RecordedMessage, model: string): TranscriptMessage["usage"] {
  if (!usage) return undefined;
  const counts = { inputTokens: usage.prompt_tokens, outputTokens: usage.completion_tokens };
  const cold = priceUsage(model, counts);
  // τ²-bench writes 0 where it knew no price.
  if (!cost) return cold;
  const warm = priceUsage(model, { ...counts, cachedTokens: counts.inputTokens });
  const share = ((cold.costUsd ?? 0) - cost) / ((cold.costUsd ?? 0) - (warm.costUsd ?? 0));
  return { ...cold, cachedTokens: share > 0 && share <= 1 ? Math.round(share * counts.inputTokens) : 0, costUsd: cost };
}
