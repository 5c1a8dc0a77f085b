/**
 * What does LiveKit's endpointing delay do to callers who pause? A short one answers sooner, and cuts in more often.
 *
 *     offbook run scenarios/examples/endpointing && offbook report
 */
import { voice } from "@livekit/agents";
import { type Adapter, scenario, script, scriptedModel } from "offbook";
import { livekit } from "offbook/livekit";

const DELAYS_MS = [300, 700, 1200, 2000];

const PAUSED_LINES: [about: string, before: string, pauseMs: number, after: string][] = [
  ["takes a breath", "I would like a table", 400, "for tonight"],
  ["looks for a word", "Do you have a", 800, "high chair?"],
  ["reads out a number", "It is oh seven seven", 1000, "nine four six"],
  ["counts the guests", "There will be", 1200, "five of us"],
  ["changes their mind", "At seven, or rather", 1500, "half past"],
  ["looks at the calendar", "Could we come on", 1800, "Friday?"],
  ["asks a friend", "We will take", 2200, "the set menu"],
  ["fetches a card", "The name on it is", 3000, "Sam Okafor"],
];

const receptionWaiting = (minDelay: number): Adapter =>
  livekit(() => new voice.Agent({ id: "reception", instructions: "Take bookings for the restaurant." }), {
    turnHandling: { turnDetection: "vad", endpointing: { minDelay } },
  });

export default PAUSED_LINES.map(([about, before, pauseMs, after]) =>
  scenario({
    name: `a caller who ${about}`,
    agent: receptionWaiting(500),
    voice: true,
    caller: script([{ say: [before, { pauseMs }, after] }]),
    // A function, since a turn that is ended early takes one more call.
    model: scriptedModel(() => "Certainly, I have made a note of that. Is there anything else?", {
      latencyMs: 300,
      tokensPerSecond: 80,
      like: "openai/gpt-4.1",
    }),
    expect: { shown: after },
    variants: Object.fromEntries(DELAYS_MS.map((ms) => [`minDelay ${ms}`, { agent: receptionWaiting(ms) }])),
  }),
);
