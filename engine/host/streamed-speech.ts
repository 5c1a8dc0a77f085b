import type { Cancellation } from "../world/cancellation.ts";
import type { Host } from "./host.ts";

/** Up to the last end of a sentence that more text follows. */
const WHOLE_SENTENCES_PATTERN = /^.*(?:[.!?…]["'”’)]*(?=\s)|[。！？\n])/s;

/** Passes an agent's words on as they arrive: at once, or with a voice by whole sentences. */
export class StreamedSpeech {
  /** Of the current answer, what the caller has heard of the utterances that are over. */
  heard: string[] = [];
  /** Whether any utterance of the current answer was not heard to its end. */
  isCutOff = false;
  readonly #host: Host;
  readonly #stack: { readonly top: string };
  readonly #life: Cancellation;
  #held = "";
  #agent = "";
  /** Identifies the current utterance to the speaker, from its first words until `flush`. */
  #utterance: object | undefined;
  /** How many pieces of the current answer have gone to the speaker, and the last of them that is over. */
  #sent = 0;
  #played = 0;
  #onPlayed: (() => void) | undefined;

  /** It speaks as `stack.top`, until `life` is cancelled. */
  constructor({ host, stack, life }: { host: Host; stack: { readonly top: string }; life: Cancellation }) {
    this.#host = host;
    this.#stack = stack;
    this.#life = life;
  }

  /** Whether any words of the current answer have gone to the speaker. */
  get hasBegun(): boolean {
    return this.#sent > 0;
  }

  push(text: string): void {
    const [host, stack] = [this.#host, this.#stack];
    if (this.#agent !== stack.top) this.flush();
    this.#agent = stack.top;
    const ready = host.voice ? WHOLE_SENTENCES_PATTERN.exec(this.#held.slice(-1) + text)?.[0] : text;
    const kept = host.voice ? this.#held.slice(-1).length + text.length - (ready?.length ?? 0) : 0;
    this.#held += text;
    if (ready !== undefined) this.#speak(this.#held.length - kept);
  }

  /** Ends the current utterance. */
  flush(): void {
    this.#speak(this.#held.length);
    this.#held = "";
    this.#utterance = undefined;
    this.#host.speaker.flush();
  }

  /** Calls `done` as soon as all of the answer has been played or cut off. The next answer may begin after that. */
  finish(done: () => void): void {
    this.flush();
    const end = (): void => {
      this.#onPlayed = undefined;
      this.#sent = this.#played = 0;
      done();
      [this.heard, this.isCutOff] = [[], false];
    };
    if (this.#played === this.#sent) end();
    else this.#onPlayed = end;
  }

  discard(): void {
    this.#held = "";
  }

  #speak(length: number): void {
    const [host, life] = [this.#host, this.#life];
    const text = this.#held.slice(0, length);
    // An utterance does not begin with a space alone.
    if (life.reason !== undefined || (text.trim() === "" && (host.voice || !this.#utterance))) return;
    this.#held = this.#held.slice(length);
    this.#utterance ??= {};
    const piece = ++this.#sent;
    host.speaker.stream(this.#utterance, this.#agent, text, (heard, _, whole) => {
      if (heard !== "") this.heard.push(heard);
      this.isCutOff ||= !whole;
      this.#played = piece;
      if (piece === this.#sent) this.#onPlayed?.();
    });
  }
}
