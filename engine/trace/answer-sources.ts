import type { TraceEvent } from "./events.ts";
import type { ModelCall } from "./model-calls.ts";

const withoutSpaces = (text: string): string => text.replace(/\s+/g, "");

/**
 * By the `seq` of a speech or of a sub-agent's return, the model call whose answer it passes on: the first of that
 * agent that has those words left to say. Words that the app wrote or changed have none.
 */
export function answerSourcesOf(events: readonly TraceEvent[], calls: readonly ModelCall[]): Map<number, ModelCall> {
  const answers = calls.flatMap((call) =>
    call.response?.text && !call.discarded ? { call, text: withoutSpaces(call.response.text), used: 0 } : [],
  );
  const sources = new Map<number, ModelCall>();
  events.forEach((event, seq) => {
    const passed = wordsPassedOnBy(event);
    if (!passed?.words) return;
    const { agent, session, words } = passed;
    const source = answers.find(
      ({ call, text, used }) =>
        call.seq < seq &&
        call.agent === agent &&
        (session ?? call.session) === call.session &&
        text.startsWith(words, used),
    );
    if (!source) return;
    source.used += words.length;
    sources.set(seq, source.call);
  });
  return sources;
}

function wordsPassedOnBy(event: TraceEvent): { agent: string | null; session?: number; words: string } | undefined {
  if (event.type === "speech") return { agent: event.agent, words: withoutSpaces(event.text + (event.unheard ?? "")) };
  if (event.type !== "transition" || typeof event.result !== "string") return undefined;
  return { agent: event.from, session: event.session, words: withoutSpaces(event.result) };
}
