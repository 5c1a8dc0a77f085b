/** Applies the caller's perturbations, by wrapping its line. */

import type { NonTurnSound, Phrase } from "../../engine/host/caller-sound.ts";
import { type Line, wrapLine } from "../../engine/host/line.ts";
import type { Middleware } from "../../engine/host/middleware.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { wordEndsOf } from "../../engine/host/voice.ts";
import type { Perturbation } from "../../engine/scenario/perturbation.ts";
import type { BenchError } from "../../engine/trace/failure.ts";
import { sleep } from "../../engine/world/clock.ts";
import { createEventAnchorNamer, isSameAnchor } from "./anchors.ts";
import type { PerturbedRunRecorder } from "./probe.ts";

export const INTERRUPTION_TEXT = "Sorry, one moment.";

const BACKCHANNEL = { backchannel: "mm-hm" };
/** Longer than LiveKit's least interruption. */
const NOISE = { noiseMs: 700 };

type CallerPerturbation = Extract<Perturbation, { caller: string }>;

/** After `patienceMs`, a caller who still waits is waiting for a cue that the perturbed conversation will not give. */
export function callerPerturbationMiddleware(
  perturbations: readonly Perturbation[],
  probe: PerturbedRunRecorder,
  patienceMs: number | undefined,
  scope: Scope,
): Middleware {
  return {
    async line(line, next) {
      const perturbed = new PerturbedLine(line, scope, perturbations, probe);
      let waiting = true;
      const giveUp = async (): Promise<void> => {
        await line.idle();
        if (waiting && !line.ended)
          scope.abort("script.cue-missed", "The caller waits for a cue that no longer comes.");
      };
      if (patienceMs !== undefined) scope.clock.after(patienceMs, giveUp);
      await next(perturbed.line);
      waiting = false;
      await perturbed.leave();
    },
  };
}

class PerturbedLine {
  /** What the caller gets in place of the real line. */
  readonly line: Line;
  readonly #real: Line;
  readonly #scope: Scope;
  readonly #perturbations: readonly Perturbation[];
  readonly #probe: PerturbedRunRecorder;
  #turns: number;
  #lastWords: string | undefined;
  /** Acts that are due at this instant. They come before the caller's own next line. */
  #due: Promise<void> | undefined;
  #silence: Promise<void> | undefined;
  /** Ends the caller's wait for the agents to settle, if it is waiting. */
  #goOn: (() => void) | undefined;

  constructor(real: Line, scope: Scope, perturbations: readonly Perturbation[], probe: PerturbedRunRecorder) {
    this.#real = real;
    this.#scope = scope;
    this.#perturbations = perturbations;
    this.#probe = probe;
    // A playback may have taken some.
    this.#turns = scope.trace.events.filter(({ type }) => type === "caller_turn").length;
    this.line = wrapLine(real, {
      say: (text, phrases) => {
        const canPause = wordEndsOf(text).length > 1 && (phrases ?? []).every(({ said, pauseMs }) => !said && !pauseMs);
        const inLine = probe.lines.length + 1;
        return this.#ownLine(() => this.#say(text, (canPause && this.#withPause(text, inLine)) || phrases), canPause);
      },
      press: (keys) => this.#ownLine(() => this.#press(keys)),
      settled: () => this.#settledOrHurried(),
    });
    this.#watch(perturbations.filter((perturbation) => "caller" in perturbation));
  }

  async leave(): Promise<void> {
    await this.#settled();
    await this.#ownLine(() => undefined);
    await this.#probe.exitAttempt?.finish(this.#real, (text) => this.#addTurn(text));
  }

  #watch(actions: readonly CallerPerturbation[]): void {
    if (actions.length === 0) return;
    const { trace, clock } = this.#scope;
    const read = createEventAnchorNamer();
    const notice: Parameters<typeof trace.subscribe>[0] = (event) => {
      const anchor = read(event);
      for (const action of actions) {
        if (!anchor || !isSameAnchor(anchor, action.on)) continue;
        const done = sleep(clock, action.afterMs ?? 0).then(() => {
          if (this.#due === done) this.#due = undefined;
          if (!this.#real.ended) this.#perform(action);
        });
        if (!action.afterMs) this.#due = done;
      }
    };
    // The agents begin before the caller does.
    for (const event of trace.events) notice(event);
    trace.subscribe(notice);
  }

  #perform(action: CallerPerturbation): void {
    const words = action.caller === "repeats" ? this.#lastWords : INTERRUPTION_TEXT;
    if (words === undefined || (action.caller === "goesOn" && !this.#goOn)) return;
    this.#probe.fire(action, this.#scope.trace.events.length);
    if (action.caller === "hangsUp") this.#real.end("hang-up");
    else if (action.caller === "stops") this.#real.end("stop");
    else if (action.caller === "goesOn") this.#goOn?.();
    else if (action.caller === "backchannels") this.#makeSound(BACKCHANNEL);
    else if (action.caller === "makesNoise") this.#makeSound(NOISE);
    else void this.#addTurn(words);
  }

  #makeSound(sound: NonTurnSound): void {
    try {
      void this.#real.makeSound(sound);
    } catch (error) {
      // The scenario has no voice.
      void this.#scope.abort("bench.not-perturbed", (error as BenchError).message);
    }
  }

  #withPause(text: string, line: number): Phrase[] | undefined {
    const pause = this.#perturbations.filter((each) => "pauseMs" in each).find(({ inLine }) => inLine === line);
    if (!pause) return undefined;
    this.#probe.fire(pause, this.#scope.trace.events.length);
    const ends = wordEndsOf(text);
    const middle = ends[(ends.length >> 1) - 1];
    return [{ text: text.slice(0, middle), pauseMs: pause.pauseMs }, { text: text.slice(middle).trim() }];
  }

  #addTurn(text: string): Promise<void> | undefined {
    this.#probe.addedTurns.add(++this.#turns);
    return this.#real.say(text);
  }

  #ownLine(send: () => Promise<void> | undefined, canPause = false): Promise<void> | undefined {
    if (this.#real.ended) return undefined;
    const { trace, clock } = this.#scope;
    const number = this.#probe.lines.push({ seq: trace.events.length, atMs: clock.nowMs, canPause });
    for (const perturbation of this.#perturbations) {
      if (!("silenceMs" in perturbation) || perturbation.beforeLine !== number) continue;
      this.#probe.fire(perturbation, trace.events.length);
      const silence: Promise<void> = sleep(clock, perturbation.silenceMs)
        .then(() => this.#settled())
        .then(() => {
          if (this.#silence === silence) this.#silence = undefined;
        });
      this.#silence = silence;
    }
    // A line with a time of its own must not overtake one that a silence holds up.
    return this.#silence ? this.#silence.then(send) : send();
  }

  #say(text: string, phrases: readonly Phrase[] | undefined): Promise<void> | undefined {
    this.#turns++;
    this.#lastWords = text;
    return this.#real.say(text, phrases);
  }

  #press(keys: string): Promise<void> | undefined {
    this.#turns++;
    return this.#real.press(keys);
  }

  async #settled(): Promise<void> {
    while (this.#due || !this.#real.isSettled) await (this.#due ?? this.#real.settled());
  }

  #settledOrHurried(): Promise<void> | undefined {
    if (!this.#due && this.#real.isSettled) return undefined;
    return new Promise((resolve) => {
      const goOn = (): void => {
        if (this.#goOn === goOn) this.#goOn = undefined;
        resolve();
      };
      this.#goOn = goOn;
      void this.#settled().then(goOn);
    });
  }
}
