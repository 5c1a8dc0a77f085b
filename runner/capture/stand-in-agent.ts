/** With no agent of the user's, logs are imported for a generated one that does whatever the log did. */
import type { Json } from "../../engine/trace/json.ts";
import { allRecordedResponses, type RecordedResponse, type Recording } from "../../simulators/recording.ts";
import { countSkipped, type LoggedConversation, type SkippedCounts } from "../logs/log.ts";
import { isEmptyResponse, mergeSplitResponses } from "../logs/normalise-turns.ts";
import { hasParsedArguments, mockResultOf } from "./logged-outcome.ts";
import { modelScriptsByAgent, type ScenarioData } from "./scenario-file.ts";

const DEFAULT_AGENT_NAME = "assistant";
const DEFAULT_SUB_AGENT_NAME = "sub-agent";

/** What the stand-in's tool does for one call. */
type LoggedResult = ReturnType<typeof mockResultOf> & { handoff?: string; subAgents?: string[] };

const firstAgentNameOf = (recording: Recording): string =>
  allRecordedResponses(recording).find((each) => !each.isFromSubAgent && !isEmptyResponse(each))?.agent ??
  DEFAULT_AGENT_NAME;

/** The module's default export is the first conversation's first agent, and `agent2` and so on are any others. */
const firstAgentNamesOf = (recordings: readonly Recording[]): string[] => [
  ...new Set(recordings.map(firstAgentNameOf)),
];

export function scenariosForStandIn(
  conversations: readonly (LoggedConversation & { name: string })[],
  file: string,
  skipped: SkippedCounts,
): ScenarioData[] {
  const firstAgents = firstAgentNamesOf(conversations);
  return conversations.map((conversation) => {
    const { name, instructions, startDate, opening, turns } = conversation;
    const first = firstAgentNameOf(conversation);
    const greets = !opening.every(isEmptyResponse);
    const player = new StandInScriptBuilder(first, skipped);
    if (greets) player.add(opening);
    const hasSilentTurn = turns.map(({ responses }) => player.add(responses)).includes(false);
    const { responses, results, reaches } = player;
    const isUnnamed = responses.every(({ agent }) => agent === DEFAULT_AGENT_NAME);
    const calls = responses
      .flatMap((response) => response.calls)
      .map((call): Json => (call.failed || !hasParsedArguments(call) ? { name: call.name, error: true } : call.name));
    const expect = {
      reaches: reaches.size > 0 ? [...reaches] : undefined,
      calls: calls.length > 0 ? calls : undefined,
      failures: hasSilentTurn ? "invariant.turn-unanswered" : undefined,
    };
    const number = firstAgents.indexOf(first) + 1;
    return {
      name,
      agent: number > 1 ? `${file}#agent${number}` : file,
      instructions: instructions === conversations[0]?.instructions ? undefined : { [first]: instructions },
      state: greets || results.length > 0 ? { greets: greets || undefined, results } : undefined,
      startDate,
      caller: turns.map(({ text }) => text),
      model: modelScriptsByAgent(isUnnamed ? responses.map((each) => ({ ...each, agent: undefined })) : responses),
      expect: Object.values(expect).some(Boolean) ? expect : undefined,
    };
  });
}

/** The stand-in moves control only in a tool, and asks its model once after each round of calls. */
class StandInScriptBuilder {
  readonly responses: RecordedResponse[] = [];
  readonly results: LoggedResult[] = [];
  readonly reaches = new Set<string>();
  readonly #skipped: SkippedCounts;
  #leader: string;

  constructor(leader: string, skipped: SkippedCounts) {
    this.#leader = leader;
    this.#skipped = skipped;
  }

  /** Adds a turn's responses, and says whether any of them has words for the caller. */
  add(logged: readonly RecordedResponse[]): boolean {
    const answers = logged.filter(({ error }) => error === undefined);
    countSkipped(this.#skipped, "model error, which only --agent keeps", logged.length - answers.length);
    let words: RecordedResponse[] = [];
    let round: LoggedResult[] = [];
    let subAgents: RecordedResponse[] = [];
    for (const response of answers) {
      if (response.isFromSubAgent) {
        subAgents.push(response);
        continue;
      }
      this.#addSubAgents(subAgents, round[0]);
      subAgents = [];
      words.push(response);
      round = response.calls.length > 0 ? this.#addResponse(words, this.#leader) : [];
      if (response.calls.length > 0) words = [];
      const [next, handingOff] = [response.handoffs?.at(-1), round.findLast(({ error }) => error === undefined)];
      if (next === undefined || next === this.#leader) continue;
      if (handingOff) this.reaches.add(Object.assign(handingOff, { handoff: next }).handoff);
      else countSkipped(this.#skipped, "handoff outside a tool, which only --agent keeps");
      if (handingOff) this.#leader = next;
    }
    this.#addSubAgents(subAgents, round[0]);
    this.#addResponse(words, this.#leader);
    return answers.some(({ text, isFromSubAgent }) => !isFromSubAgent && text.trim() !== "");
  }

  #addResponse(pieces: readonly RecordedResponse[], agent: string): LoggedResult[] {
    const [whole = { text: "", calls: [] }] = mergeSplitResponses(pieces.map(({ text, calls }) => ({ text, calls })));
    this.responses.push({ ...whole, agent, latencyMs: pieces.at(-1)?.latencyMs });
    const results = whole.calls.filter(hasParsedArguments).map(mockResultOf);
    this.results.push(...results);
    return results;
  }

  /** They all run in the round's first call, one after another. */
  #addSubAgents(responses: readonly RecordedResponse[], call: LoggedResult | undefined): void {
    if (!call) {
      countSkipped(this.#skipped, "model call outside a tool, which only --agent keeps", responses.length);
      return;
    }
    for (const agent of new Set(responses.map((each) => each.agent))) {
      const name = agent ?? DEFAULT_SUB_AGENT_NAME;
      const own = responses.filter((each) => each.agent === agent);
      for (const response of own.at(-1)?.calls.length ? [...own, { text: "", calls: [] }] : own) {
        this.#addResponse([response], name);
        if (response.calls.length === 0) call.subAgents = [...(call.subAgents ?? []), name];
      }
    }
  }
}

export function standInAgentSourceCode(recordings: readonly Recording[]): string {
  const tools = new Set(recordings.flatMap(allRecordedResponses).flatMap(({ calls }) => calls.map(({ name }) => name)));
  const exports = firstAgentNamesOf(recordings).map(
    (name, index) =>
      `export ${index === 0 ? "default" : `const agent${index + 1} =`} loggedAgent(${JSON.stringify(name)}, greets);`,
  );
  return `/** Stands in for the agents that were logged. To test the real ones, import the log again with --agent. */
import { agent, tool } from "offbook";

const INSTRUCTIONS = ${JSON.stringify(recordings[0]?.instructions)};
const TOOLS: string[] = ${JSON.stringify([...tools], null, 2)};

type Result = { output?: unknown; error?: string; durationMs?: number; handoff?: string; subAgents?: string[] };

const logged = tool({
  description: "Does what the next logged call did.",
  async run(_, ctx): Promise<unknown> {
    const { output, error, durationMs, handoff, subAgents = [] } = (ctx.state.results as Result[]).shift() ?? {};
    for (const name of subAgents) await ctx.spawn(loggedAgent(name, () => false), "Answer as in the log.");
    if (durationMs && subAgents.length === 0) await new Promise((resolve) => setTimeout(resolve, durationMs));
    if (error !== undefined) throw new Error(error);
    if (handoff) ctx.handoff(loggedAgent(handoff, () => true));
    return output;
  },
});

const greets = (state: { greets?: unknown }): boolean => state.greets === true;

function loggedAgent(name: string, speaksFirst: typeof greets) {
  return agent({
    name,
    instructions: INSTRUCTIONS,
    tools: () => Object.fromEntries(TOOLS.map((each) => [each, logged])),
    onEnter: (ctx) => (speaksFirst(ctx.state) ? ctx.reply() : undefined),
  });
}

${exports.join("\n")}
`;
}
