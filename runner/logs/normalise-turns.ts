/** Logs split one response, or one turn, in many ways. This gives one for each request to a model, and for each wait for an answer. */
import { joinNonBlankLines, type RecordedResponse, type Recording } from "../../simulators/recording.ts";

export const isEmptyResponse = ({ text, calls, error }: RecordedResponse): boolean =>
  text === "" && calls.length === 0 && error === undefined;

export function normaliseTurns({ instructions, opening, turns }: Recording): Recording {
  let leader: string | undefined;
  const normalise = (responses: readonly RecordedResponse[]): RecordedResponse[] => {
    const merged = mergeSplitResponses(responses);
    const last = merged.findLast(({ isFromSubAgent }) => !isFromSubAgent);
    leader = last?.handoffs?.at(-1) ?? last?.agent ?? leader;
    // A model is asked again after its calls. Where the log has no answer, it gives none.
    const isAnswered = last?.calls.length === 0 && last.error === undefined;
    return isAnswered ? merged : [...merged, { agent: leader, text: "", calls: [] }];
  };
  const normalised: Recording = { instructions, opening: normalise(opening), turns: [] };
  for (const { text, responses } of turns) {
    const wasUnanswered = normalised.turns.at(-1)?.responses.every((each) => isEmptyResponse(each) && !each.handoffs);
    normalised.turns.push({
      text: wasUnanswered ? joinNonBlankLines(normalised.turns.pop()?.text ?? "", text) : text,
      responses: normalise(responses),
    });
  }
  return normalised;
}

/** Joins words to the same agent's next response. One with a latency is known to be a model call of its own. */
export function mergeSplitResponses(responses: readonly RecordedResponse[]): RecordedResponse[] {
  const merged: RecordedResponse[] = [];
  for (const response of responses) {
    const last = merged.at(-1);
    const isSplit =
      last?.calls.length === 0 &&
      last.agent === response.agent &&
      last.isFromSubAgent === response.isFromSubAgent &&
      [last.latencyMs, last.error, last.handoffs, response.error].every((each) => each === undefined);
    merged.push(isSplit ? { ...response, text: joinNonBlankLines(merged.pop()?.text ?? "", response.text) } : response);
  }
  return merged;
}
