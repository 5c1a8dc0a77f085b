/** Turns logged conversations into scenarios: the user is the caller, and the assistant is the model's script. */
import type { Json } from "../../engine/trace/json.ts";
import type { RecordedCall, RecordedResponse, Recording } from "../../simulators/recording.ts";
import { allRecordedResponses, joinNonBlankLines } from "../../simulators/recording.ts";
import { modelScriptsByAgent, type ScenarioData } from "./scenario-file.ts";

/** Logs split one response, or one turn, in many ways. Here each list of responses ends with its only one without a call. */
export function normaliseTurns({ instructions, opening, turns }: Recording): Recording {
  const joined: Recording["turns"] = [];
  for (const { text, responses } of turns) {
    const last = joined.at(-1);
    const unanswered = last?.responses.every((each) => each.text === "" && each.calls.length === 0);
    joined.push({
      text: unanswered ? joinNonBlankLines(joined.pop()?.text ?? "", text) : text,
      responses: mergeSplitResponses(responses),
    });
  }
  return { instructions, opening: mergeSplitResponses(opening), turns: joined };
}

function mergeSplitResponses(responses: readonly RecordedResponse[]): RecordedResponse[] {
  const joined: RecordedResponse[] = [];
  // A model is asked again after its calls. Where the log has no answer, it gives none.
  for (const { text, calls } of [...responses, { text: "", calls: [] }]) {
    const before = joined.at(-1)?.calls.length === 0 ? joined.pop() : undefined;
    joined.push({ text: joinNonBlankLines(before?.text ?? "", text), calls });
  }
  return joined;
}

/** The agent that a scenario is written for. */
export interface TargetAgent {
  reference: string;
  /** The reference to its `state`. */
  state?: string;
  /** Whether it asks its model for a greeting. Unknown for the stand-in, which does as the log did. */
  greets?: boolean;
}

const hasParsedArguments = ({ input }: RecordedCall): boolean => typeof input !== "string";

/** `instructions` are those that the stand-in agent has already. */
export function scenarioFromRecording(
  name: string,
  recording: Recording,
  target: TargetAgent,
  instructions: string,
): ScenarioData {
  const { opening, turns } = recording;
  const standsIn = target.greets === undefined;
  const greets = target.greets ?? opening.some(({ text, calls }) => text !== "" || calls.length > 0);
  const responses = allRecordedResponses({ ...recording, opening: greets ? opening : [] });
  const calls = responses.flatMap((response) => response.calls);
  const hasSilentTurn = turns.some((turn) => turn.responses.every(({ text }) => text.trim() === ""));
  const results = calls.filter(hasParsedArguments).map(({ result }) => result ?? "");
  const expected = calls.flatMap((call): Json[] => {
    if (!hasParsedArguments(call)) return [{ name: call.name, error: true }];
    // A log does not say whether the real tool threw such words or returned them.
    return !standsIn && /^\W*error\b/i.test(call.result ?? "") ? [] : [call.name];
  });
  const failures = hasSilentTurn ? "invariant.turn-unanswered" : undefined;
  return {
    name,
    agent: target.reference,
    instructions:
      standsIn && recording.instructions !== instructions
        ? { [STAND_IN_AGENT_NAME]: recording.instructions }
        : undefined,
    state: standsIn && (greets || results.length > 0) ? { greets: greets || undefined, results } : target.state,
    caller: turns.map(({ text }) => text),
    model: modelScriptsByAgent(responses),
    expect:
      expected.length > 0 || failures ? { calls: expected.length > 0 ? expected : undefined, failures } : undefined,
  };
}

const STAND_IN_AGENT_NAME = "assistant";

/** The source of an agent that has the log's prompt, and tools that give the logged results. */
export function standInAgentSourceCode(recordings: readonly Recording[], instructions: string): string {
  const names = [
    ...new Set(recordings.flatMap(allRecordedResponses).flatMap(({ calls }) => calls.map(({ name }) => name))),
  ];
  return `/** Stands in for the agent that was logged. To test the real one, change \`agent\` in the scenarios. */
import { agent, tool } from "offbook";

const TOOLS: string[] = ${JSON.stringify(names, null, 2)};

const logged = tool({ description: "Gives the next logged result.", run: (_, ctx) => (ctx.state.results as string[]).shift() });

export default agent({
  name: "${STAND_IN_AGENT_NAME}",
  instructions: ${JSON.stringify(instructions)},
  tools: Object.fromEntries(TOOLS.map((name) => [name, logged])),
  onEnter: (ctx) => (ctx.state.greets ? ctx.reply() : undefined),
});
`;
}
