import { ANCHOR_EVENT_TYPES, type EventAnchor } from "../../engine/scenario/perturbation.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";

/** Makes a function that is given each event of a trace in turn, and names those that can be anchors. */
export function createEventAnchorNamer(): (event: TraceEvent) => EventAnchor | undefined {
  const subjects = new Map<number, string>();
  const count = createOccurrenceCounter();
  const subjectOf = (event: TraceEvent): string | undefined => {
    if (event.type === "tool_call") subjects.set(event.id, event.name);
    if (event.type === "model_request") subjects.set(event.id, event.agent);
    if ("id" in event && event.type !== "synthesis_started") return subjects.get(event.id);
    if (event.type === "transition") return event.to ?? undefined;
    return "agent" in event ? event.agent : undefined;
  };
  return (event) => {
    const type = ANCHOR_EVENT_TYPES.find((name) => name === event.type);
    if (!type) return undefined;
    const of = subjectOf(event);
    return { event: type, ...(of === undefined ? {} : { of }), nth: count(`${type} ${of}`) };
  };
}

export function isSameAnchor(a: EventAnchor, b: EventAnchor): boolean {
  return a.event === b.event && a.of === b.of && (a.nth ?? 1) === (b.nth ?? 1);
}

/** Makes a function that says how often it has been given a name, this time included. */
export function createOccurrenceCounter(): (name: string) => number {
  const counts = new Map<string, number>();
  return (name) => {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return count;
  };
}
