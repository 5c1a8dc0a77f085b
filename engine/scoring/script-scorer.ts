/** Whether the caller's script and the model's were played to their ends. */

import { ANY_AGENT } from "../host/model.ts";
import type { Scope } from "../host/scope.ts";
import { createFailure, type Failure } from "../trace/failure.ts";
import type { Run } from "../trace/views.ts";
import type { Scorer } from "./grade.ts";

export const scriptScorer: Scorer = {
  name: "script",
  score({ run }, scope, earlier) {
    const ending = run.events.findLast((event) => event.type === "ending")?.reason;
    if (ending !== "finished" && ending !== "agent" && !scope.scriptProgress.leftAfterSettling) return null;
    // A judge that broke leaves steps over, which is no failure of the agents.
    const excused = earlier.some(({ kind }) => kind === "bench") ? ["judge", ANY_AGENT] : [];
    const leftOver = scope
      .leftovers()
      .flatMap(({ agent, message }) => (excused.includes(agent) ? [] : createFailure("script.left-over", { message })));
    for (const [line] of scope.scriptProgress.unsaidByHumans) {
      const message = `A call to a human ended before they said ${JSON.stringify(line)}.`;
      if (line !== undefined) leftOver.push(createFailure("script.lines-unsaid", { message }));
    }
    return ending === "finished" ? leftOver : [...unsaidLineFailures(run, scope), ...leftOver];
  },
};

function unsaidLineFailures({ events, turns }: Run<unknown>, { scriptProgress }: Scope): Failure[] {
  const unsaid = scriptProgress.unsaid(turns.length);
  if (!unsaid[0]) return [];
  const count = unsaid.length === 1 ? "1 line" : `${unsaid.length} lines`;
  const message = `The ${scriptProgress.leftAfterSettling ? "caller" : "agent"} ended the conversation with ${count} of the caller's script unsaid, from ${JSON.stringify(unsaid[0].text)}.`;
  return [
    createFailure("script.lines-unsaid", { message, seq: events.findLastIndex(({ type }) => type === "ending") }),
  ];
}
