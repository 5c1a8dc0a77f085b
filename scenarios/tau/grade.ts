/** The checks that both domains share. Each fails by throwing. */
import assert from "node:assert";
import type { Run } from "offbook";
import type { CopyOnWriteTable } from "./table.ts";

/** How a recorded caller says that the conversation is over. */
const CALLER_STOP_MARKER_PATTERN = /###(STOP|TRANSFER|OUT-OF-SCOPE)###/;

export function assertCallerFinished({ messages }: Run<unknown>): void {
  const callerStopped = messages.some(({ role, text }) => role === "user" && CALLER_STOP_MARKER_PATTERN.test(text));
  assert(callerStopped, "The conversation was cut off before it finished.");
}

/** Takes each of the run's tables together with the one that the gold actions leave. */
export function assertTablesMatchGold(...pairs: [CopyOnWriteTable<unknown>, CopyOnWriteTable<unknown>][]): void {
  const wrong = pairs.flatMap(([table, gold]) => table.differences(gold));
  assert(wrong.length === 0, `These records are not as the task requires: ${wrong.join(", ")}.`);
}

export function assertCallerWasTold({ messages }: Run<unknown>, facts: readonly string[]): void {
  const said = messages
    .filter(({ role }) => role === "assistant")
    .map(({ text }) => text.toLowerCase().replaceAll(",", ""));
  const unsaid = facts.filter((fact) => !said.some((text) => text.includes(fact.toLowerCase())));
  assert(unsaid.length === 0, `The agent never told the caller: ${unsaid.join(", ")}.`);
}
