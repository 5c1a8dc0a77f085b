/** What the agents said, and what their models were shown. */

import type { FailureDetail } from "../../trace/failure.ts";
import { asText } from "../../trace/json.ts";
import { type ModelCall, modelCallsOf } from "../../trace/model-calls.ts";
import { foldThreads, type Message } from "../../trace/thread.ts";
import { containsText, describe } from "../match.ts";
import type { WindowExpectation, WordsPattern } from "./schema.ts";
import { type Window, within } from "./window.ts";

export function* speechFailures(
  window: Window,
  { says = [], neverSays = [] }: WindowExpectation,
): Iterable<FailureDetail> {
  const spoken = within(window, window.run.messages).filter(({ role }) => role === "assistant");
  const by = (agent: string | undefined): typeof spoken => spoken.filter((said) => !agent || said.agent === agent);
  for (const { agent, text } of says) {
    if (by(agent).some((said) => containsText(said.text, text))) continue;
    const last = by(agent).at(-1);
    const message = `${agent ?? "The agents"} never said it.`;
    yield { message, expected: describe(text), received: describe(last?.text), seq: last?.seq };
  }
  for (const { agent, text } of neverSays) {
    const said = by(agent).find((candidate) => containsText(candidate.text, text));
    if (said) yield { message: `${said.agent} said ${describe(text)}, which it never should.`, seq: said.seq };
  }
}

export function* shownFailures(
  window: Window,
  { shown = [], neverShown = [] }: WindowExpectation,
): Iterable<FailureDetail> {
  const requests = within(window, modelCallsOf(window.run.events));
  const showing = ({ agent, text }: WordsPattern): ModelCall | undefined => {
    const has = (message: Message): boolean =>
      containsText(message.text, text) ||
      (message.role === "assistant" &&
        !!message.calls?.some((call) => containsText(`${call.name} ${asText(call.input)}`, text)));
    const holds = foldThreads(false, (found, message) => found || has(message));
    return requests.find(
      (call) => (!agent || call.agent === agent) && (containsText(call.instructions, text) || holds(call.thread)),
    );
  };
  for (const pattern of shown) {
    const whose = pattern.agent ? `The model of ${pattern.agent} was never` : "No model was";
    if (!showing(pattern)) yield { message: `${whose} shown ${describe(pattern.text)}.` };
  }
  for (const pattern of neverShown) {
    const call = showing(pattern);
    if (call)
      yield {
        message: `The model of ${call.agent} was shown ${describe(pattern.text)}, which it never should be.`,
        seq: call.seq,
      };
  }
}
