import {
  agentStartingToSpeak,
  beginsTurnAfter,
  MAIN_SESSION_ID,
  type TraceEvent,
  turnDroppedOnPurposeBy,
} from "./events.ts";

/** Where a turn's latency went. The parts add up to it. */
export interface LatencyParts {
  /** Noticing that the caller had finished. */
  detectionMs: number;
  modelMs: number;
  toolMs: number;
  synthesisMs: number;
  /** Hooks, pauses between retries, and whatever a framework does by itself. */
  otherMs: number;
}

export interface Turn {
  turn: number;
  text: string;
  /** When the caller's words ended. */
  atMs: number;
  /** From then to the first word in reply; null if the caller spoke again or the call ended first, or the turn was played back. */
  latencyMs: number | null;
  /** How long the caller waited, whether or not a reply came. */
  waitedMs: number;
  parts: LatencyParts;
  /** The longest stretch in this turn during which the agents were at work and nobody spoke. */
  deadAirMs: number;
}

export function turnsOf(events: readonly TraceEvent[]): Turn[] {
  const turns: Turn[] = [];
  const activity = new ActivityTracker();
  let waiting: Turn | undefined;
  let lastMs = 0;
  let silentSinceMs = 0;
  for (const event of events) {
    const turn = turns[turns.length - 1];
    if (waiting) {
      waiting.parts[activity.part] += event.atMs - lastMs;
      waiting.waitedMs = event.atMs - waiting.atMs;
    }
    const resting = !waiting && !activity.atWork && event.atMs > lastMs;
    if (activity.audible || resting) silentSinceMs = event.atMs;
    else if (turn) turn.deadAirMs = Math.max(turn.deadAirMs, event.atMs - silentSinceMs);
    lastMs = event.atMs;

    const firstWord = agentStartingToSpeak(event) !== undefined;
    if (firstWord && waiting) waiting.latencyMs = waiting.waitedMs;
    const isDropped = turnDroppedOnPurposeBy(event) === waiting?.turn;
    if (firstWord || isDropped || event.type === "caller_started") waiting = undefined;
    if (firstWord || event.type === "caller_turn") silentSinceMs = event.atMs;
    if (event.type === "ending") break;
    if (event.type === "playback_ended") {
      for (const played of turns) played.latencyMs = null;
      waiting = undefined;
    }
    if (event.type === "caller_turn") {
      const parts = { detectionMs: 0, modelMs: 0, toolMs: 0, synthesisMs: 0, otherMs: 0 };
      waiting = { turn: event.turn, text: event.text, atMs: lastMs, latencyMs: null, waitedMs: 0, parts, deadAirMs: 0 };
      turns.push(waiting);
    }
    activity.see(event);
  }
  return turns;
}

export function turnStartSeqsOf(events: readonly TraceEvent[]): number[] {
  const starts: number[] = [];
  events.forEach((event, seq) => {
    if (beginsTurnAfter(starts.length, event)) starts.push(seq);
  });
  return starts;
}

const isSynthesisOrSpeechStart = (event: TraceEvent): boolean =>
  event.type === "synthesis_started" || (event.type === "speech" && event.durationMs === undefined);

/** What is going on at a point in a trace. */
class ActivityTracker {
  #detecting = false;
  #synthesising = false;
  #callerSpeaking = false;
  #agentSpeaking = false;
  #speechPaused = false;
  #requests = 0;
  /** The calls to synthesis that a framework has running. */
  #syntheses = 0;
  /** Set when a tool was called or control moved, and the agents have yet to follow that up with words. */
  #followUpDue = false;
  /** The tools that are running, for each frame of the main stack: those of a parked frame are only waiting. */
  readonly #tools: Set<number>[] = [new Set()];

  get audible(): boolean {
    return this.#callerSpeaking || this.#agentSpeaking;
  }

  get atWork(): boolean {
    return this.#followUpDue || this.#speechPaused || this.part !== "otherMs";
  }

  get #toolsRunning(): boolean {
    return Boolean(this.#tools[this.#tools.length - 1]?.size);
  }

  /** The part of the latency that the present counts towards. Of overlapping ones, the first here wins. */
  get part(): keyof LatencyParts {
    if (this.#detecting) return "detectionMs";
    if (this.#synthesising || this.#syntheses > 0) return "synthesisMs";
    if (this.#requests > 0) return "modelMs";
    return this.#toolsRunning ? "toolMs" : "otherMs";
  }

  see(event: TraceEvent): void {
    switch (event.type) {
      case "caller_started":
        this.#callerSpeaking = true;
        break;
      case "words_dropped":
        if (event.turn !== undefined && !event.partial) this.#detecting = false;
        break;
      case "speech_paused":
      case "speech_resumed":
        this.#agentSpeaking = event.type === "speech_resumed";
        this.#speechPaused = !this.#agentSpeaking;
        break;
      case "synthesis_ended":
        this.#syntheses--;
        break;
      case "caller_turn":
        this.#callerSpeaking = false;
        this.#detecting = event.durationMs !== undefined;
        break;
      case "turn_detected":
        this.#detecting = false;
        break;
      case "synthesis_started":
      case "speech_started":
      case "speech":
        if ("id" in event) this.#syntheses++;
        else {
          this.#synthesising = event.type === "synthesis_started";
          this.#agentSpeaking = event.type === "speech_started";
          this.#speechPaused = false;
        }
        if (isSynthesisOrSpeechStart(event) && !this.#toolsRunning) this.#followUpDue = false;
        break;
      case "model_request":
        this.#requests++;
        break;
      case "model_response":
        this.#requests--;
        break;
      case "tool_call":
        this.#tools[this.#tools.length - 1]?.add(event.id);
        this.#followUpDue ||= event.session === MAIN_SESSION_ID;
        break;
      case "tool_result":
        for (const running of this.#tools) running.delete(event.id);
        break;
      case "transition":
        this.#followUpDue ||= event.session === MAIN_SESSION_ID;
        if (event.kind === "delegate") this.#tools.push(new Set());
        else if (event.kind === "return" && event.session === MAIN_SESSION_ID) this.#tools.pop();
        break;
      default:
    }
  }
}
