/** A conversation on the wall clock that prints itself as it goes, and remembers the caller's side as a script. */
import { adapterOf } from "../../engine/agents/runtime.ts";
import type { Adapter } from "../../engine/host/adapter.ts";
import { currentSecrets } from "../../engine/input/secrets.ts";
import { type LiveSession, openSession } from "../../engine/scenario/session.ts";
import { MAIN_SESSION_ID, type TraceEvent } from "../../engine/trace/events.ts";
import type { Json } from "../../engine/trace/json.ts";
import { formatTranscript } from "../../reports/terminal/transcript.ts";
import { scriptAndExpectations } from "./from-trace.ts";
import type { ScenarioData } from "./scenario-file.ts";

/** A margin, so that a saved silence does not end at the instant when the agents spoke. */
const SAVED_SILENCE_PADDING_MS = 50;
/** Who will speak is not known ahead. A longer name widens the column for good. */
const SPEAKER_COLUMN_WIDTH = 12;

export type ChatSessionOptions = Parameters<typeof openSession<unknown>>[0];

export class ChatSession {
  stack = "";
  /** Why it ended, if it has. */
  ended: string | undefined;
  readonly session: LiveSession<unknown>;
  readonly #print: (lines: string[]) => void;
  readonly #echo: boolean;
  readonly #adapter: Adapter;
  readonly #steps: Json[] = [];
  #nameWidth = SPEAKER_COLUMN_WIDTH;
  #unprinted: TraceEvent[] = [];
  /** The calls whose results are yet to be printed, by which those are named. */
  readonly #calls = new Map<number, TraceEvent>();
  /** The last point at which the agents had settled. Only up to there is there a whole scenario. */
  #lastSettled = { events: 0, steps: 0 };
  /** Set while it is the caller's turn. */
  #quietSinceMs: number | undefined;

  /** `echo` prints the caller's words too, which a terminal has shown already. */
  constructor(options: ChatSessionOptions, print: (lines: string[]) => void, echo: boolean) {
    this.#print = print;
    this.#echo = echo;
    this.#adapter = adapterOf(options);
    this.session = openSession({ ...options, onEvent: (event) => this.#onEvent(event) });
  }

  /** Says `words` once the agents have settled, and waits for them to settle again. */
  async send(words: { say: string } | { press: string }): Promise<void> {
    await this.settled();
    if (this.ended) return;
    this.#quietSinceMs = undefined;
    this.#steps.push("say" in words ? words.say : words);
    await ("say" in words ? this.session.send(words.say) : this.session.press(words.press));
    await this.settled();
  }

  async settled(): Promise<void> {
    await this.session.settled();
    if (this.ended) await this.session.done;
    if (this.ended === undefined || this.ended === "agent") {
      this.#lastSettled = { events: this.session.events.length, steps: this.#steps.length };
      this.#quietSinceMs ??= performance.now();
    }
    this.#flush();
  }

  /** The keys of a scenario that plays this talk again. */
  scenario(): ScenarioData {
    const { events, steps } = this.#lastSettled;
    return {
      caller: this.#steps.slice(0, steps),
      ...scriptAndExpectations(this.session.events.slice(0, events), this.#adapter),
    };
  }

  #onEvent(event: TraceEvent): void {
    if (event.type === "transition" && event.session === MAIN_SESSION_ID) this.stack = event.stack;
    if (
      this.#quietSinceMs !== undefined &&
      this.ended === undefined &&
      (event.type !== "ending" || event.reason === "agent")
    ) {
      this.#steps.push({ silenceMs: Math.round(performance.now() - this.#quietSinceMs) + SAVED_SILENCE_PADDING_MS });
      this.#quietSinceMs = undefined;
      setImmediate(() => this.settled());
    }
    if ("agent" in event) this.#nameWidth = Math.max(this.#nameWidth, event.agent?.length ?? 0);
    if (event.type === "ending") this.ended = event.reason;
    if ((this.#echo || event.type !== "caller_turn") && this.#unprinted.push(event) === 1)
      setImmediate(() => this.#flush());
  }

  #flush(): void {
    const events = currentSecrets().blank(this.#unprinted);
    this.#unprinted = [];
    const lines = formatTranscript([...this.#calls.values(), ...events], {
      start: this.#calls.size,
      nameWidth: this.#nameWidth,
    });
    for (const event of events) {
      if (event.type === "tool_call") this.#calls.set(event.id, event);
      else if (event.type === "tool_result") this.#calls.delete(event.id);
    }
    if (lines.length > 0) this.#print(lines);
  }
}
