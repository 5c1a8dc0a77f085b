import { restoreSecrets } from "../input/placeholders.ts";
import { mapStrings, type SecretBlanker } from "../input/secrets.ts";
import type { TextPart, TraceEvent } from "./events.ts";

/** The events as they are stored and digested. It gives `events` itself if they hold no secret. */
export function blankSecretsInEvents(events: readonly TraceEvent[], secrets: SecretBlanker): readonly TraceEvent[] {
  return withAllStreamPartsResized(secrets.blank(events), events);
}

export const restoreSecretsInEvents = (events: readonly TraceEvent[]): readonly TraceEvent[] =>
  withAllStreamPartsResized(mapStrings(events, restoreSecrets), events);

function withAllStreamPartsResized(
  changed: readonly TraceEvent[],
  events: readonly TraceEvent[],
): readonly TraceEvent[] {
  if (changed === events) return events;
  return changed.map((event, seq) =>
    event.type === "model_response" ? withStreamPartsResized(event, events[seq] as typeof event) : event,
  );
}

/** Makes the parts of a streamed answer add up to its changed text. From the first change on, the text is one part. */
export function withStreamPartsResized<Answer extends { text?: string; parts?: readonly TextPart[] }>(
  changed: Answer,
  { text: before = "" }: Answer,
): Answer {
  const { text = "", parts } = changed;
  if (!parts || text === before) return changed;
  const refitted: TextPart[] = [];
  let start = 0;
  for (const [afterMs, length] of parts) {
    const end = start + length;
    const isSame = end < before.length && end < text.length && before.slice(start, end) === text.slice(start, end);
    refitted.push([afterMs, isSame ? length : text.length - start]);
    if (!isSame) break;
    start = end;
  }
  return { ...changed, parts: refitted };
}
