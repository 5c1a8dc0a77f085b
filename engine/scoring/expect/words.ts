/** What the agents said, and what their models were shown. */

import { asText } from "../../trace/json.ts";
import { type ModelCall, modelCallsOf } from "../../trace/model-calls.ts";
import { foldThreads, type Message } from "../../trace/thread.ts";
import type { Utterance } from "../../trace/views.ts";
import { containsText, type TextPattern } from "../contains-text.ts";
import { describe } from "../match.ts";
import type { WordsPattern } from "./schema.ts";
import type { KeyCheck } from "./window.ts";
import { type Window, within } from "./window.ts";

const spokenBy = (window: Window, agent: string | undefined): Utterance[] =>
  within(window, window.run.messages).filter((said) => said.role === "assistant" && (!agent || said.agent === agent));

export const checkSays: KeyCheck<"says"> = function* (window, patterns) {
  for (const { agent, text } of patterns) {
    const spoken = spokenBy(window, agent);
    if (spoken.some((said) => containsText(said.text, text))) continue;
    const [last, message] = [spoken.at(-1), `${agent ?? "The agents"} never said it.`];
    yield { message, expected: describe(text), received: describe(last?.text), seq: last?.seq };
  }
};

export const checkNeverSays: KeyCheck<"neverSays"> = function* (window, patterns) {
  for (const { agent, text } of patterns) {
    const said = spokenBy(window, agent).find((each) => containsText(each.text, text));
    if (said) yield { message: `${said.agent} said ${describe(text)}, which it never should.`, seq: said.seq };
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

function firstShowing(requests: ModelCall[], { agent, text }: WordsPattern): ModelCall | undefined {
  const has = (message: Message): boolean =>
    (message.role === "tool" ? jsonContainsText : containsText)(message.text, text) ||
    (message.role === "assistant" &&
      !!message.calls?.some((call) => jsonContainsText(`${call.name} ${asText(call.input)}`, text)));
  const holds = foldThreads(false, (found, message) => found || has(message));
  return requests.find(
    (call) => (!agent || call.agent === agent) && (containsText(call.instructions, text) || holds(call.thread)),
  );
}

export const checkShown: KeyCheck<"shown"> = function* (window, patterns) {
  const requests = within(window, modelCallsOf(window.run.events));
  for (const pattern of patterns) {
    const whose = pattern.agent ? `The model of ${pattern.agent} was never` : "No model was";
    if (!firstShowing(requests, pattern)) yield { message: `${whose} shown ${describe(pattern.text)}.` };
  }
};

export const checkNeverShown: KeyCheck<"neverShown"> = function* (window, patterns) {
  const requests = within(window, modelCallsOf(window.run.events));
  for (const pattern of patterns) {
    const { agent, seq } = firstShowing(requests, pattern) ?? {};
    const message = `The model of ${agent} was shown ${describe(pattern.text)}, which it never should be.`;
    if (agent !== undefined) yield { message, seq };
  }
};
