/** What the agents said, and what their models were shown. */

import { jsonValueToText } from "../../trace/json.ts";
import { type ModelCall, modelCallsOf } from "../../trace/model-calls.ts";
import { isAgentNamed } from "../../trace/shared-id.ts";
import { createCachedThreadReducer, type Message } from "../../trace/thread.ts";
import type { Utterance } from "../../trace/views.ts";
import { containsText, equalsIgnoringTypography, type TextPattern } from "../contains-text.ts";
import { describeValue } from "../match.ts";
import type { WordsPattern } from "./schema.ts";
import type { ExpectKeyCheck } from "./window.ts";
import { itemsInWindow, type TraceWindow } from "./window.ts";

const agentUtterancesInWindow = (window: TraceWindow, agent: string | undefined): Utterance[] =>
  itemsInWindow(window, window.run.messages).filter(
    (said) => said.role === "assistant" && (!agent || isAgentNamed(said.agent, agent)),
  );

export const checkSays: ExpectKeyCheck<"says"> = function* (window, patterns) {
  for (const { agent, text } of patterns) {
    const spoken = agentUtterancesInWindow(window, agent);
    if (spoken.some((said) => containsText(said.text, text))) continue;
    const [last, message] = [spoken.at(-1), `${agent ?? "The agents"} never said it.`];
    yield { message, expected: describeValue(text), received: describeValue(last?.text), seq: last?.seq };
  }
};

export const checkSaysExactly: ExpectKeyCheck<"saysExactly"> = (window, patterns) => {
  const spoken = agentUtterancesInWindow(window, undefined);
  const isMatch = (said: Utterance | undefined, { agent, text }: WordsPattern): boolean =>
    said !== undefined &&
    (!agent || isAgentNamed(said.agent, agent)) &&
    (typeof text === "string"
      ? equalsIgnoringTypography(said.text.trim(), text.trim())
      : containsText(said.text, text));
  const differing = patterns.findIndex((pattern, at) => !isMatch(spoken[at], pattern));
  const at = differing < 0 ? patterns.length : differing;
  const [wanted, said] = [patterns[at], spoken[at]];
  if (!wanted && !said) return [];
  const describe = (words: { agent?: string | null; text: TextPattern } | undefined): string =>
    words ? `${describeValue(words.text)}${wanted?.agent ? ` from ${words.agent}` : ""}` : "no further message";
  const message = `The agents' words differ at message ${at + 1}.`;
  return [{ message, expected: describe(wanted), received: describe(said), seq: (said ?? spoken.at(-1))?.seq }];
};

export const checkNeverSays: ExpectKeyCheck<"neverSays"> = function* (window, patterns) {
  for (const { agent, text } of patterns) {
    const said = agentUtterancesInWindow(window, agent).find((each) => containsText(each.text, text));
    if (said) yield { message: `${said.agent} said ${describeValue(text)}, which it never should.`, seq: said.seq };
  }
};

/** JSON escapes the quotes and line breaks of the text in it. */
const jsonContainsText = (json: string, pattern: TextPattern): boolean =>
  containsText(json, pattern) ||
  (json.includes("\\") &&
    containsText(
      json.replace(/\\(["\\nrt])/g, (sequence) => JSON.parse(`"${sequence}"`)),
      pattern,
    ));

function firstRequestContainingText(requests: ModelCall[], { agent, text }: WordsPattern): ModelCall | undefined {
  const has = (message: Message): boolean =>
    (message.role === "tool" ? jsonContainsText : containsText)(message.text, text) ||
    (message.role === "assistant" &&
      !!message.calls?.some((call) => jsonContainsText(`${call.name} ${jsonValueToText(call.input)}`, text)));
  const holds = createCachedThreadReducer(false, (found, message) => found || has(message));
  return requests.find(
    (call) =>
      (!agent || isAgentNamed(call.agent, agent)) && (containsText(call.instructions, text) || holds(call.thread)),
  );
}

export const checkShown: ExpectKeyCheck<"shown"> = function* (window, patterns) {
  const requests = itemsInWindow(window, modelCallsOf(window.run.events)).filter(({ discarded }) => !discarded);
  for (const pattern of patterns) {
    const whose = pattern.agent ? `The model of ${pattern.agent} was never` : "No model was";
    if (!firstRequestContainingText(requests, pattern))
      yield { message: `${whose} shown ${describeValue(pattern.text)}.` };
  }
};

export const checkNeverShown: ExpectKeyCheck<"neverShown"> = function* (window, patterns) {
  const requests = itemsInWindow(window, modelCallsOf(window.run.events));
  for (const pattern of patterns) {
    const { agent, seq } = firstRequestContainingText(requests, pattern) ?? {};
    const message = `The model of ${agent} was shown ${describeValue(pattern.text)}, which it never should be.`;
    if (agent !== undefined) yield { message, seq };
  }
};
