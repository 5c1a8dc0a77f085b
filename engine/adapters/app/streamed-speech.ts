import type { TurnContext } from "../turn-by-turn.ts";

/** Up to the last end of a sentence that more text follows. */
const WHOLE_SENTENCES_PATTERN = /^.*(?:[.!?…]["'”’)]*(?=\s)|[。！？\n])/s;

/** Passes an app's words on as they arrive: at once, or with a voice by whole sentences. */
export class StreamedSpeech {
  readonly #context: TurnContext;
  #held = "";
  #agent = "";
  #hasBegun = false;
  #played: Promise<void> | undefined;

  constructor(context: TurnContext) {
    this.#context = context;
  }

  /** Whether any words of the current answer have gone to the speaker. */
  get hasBegun(): boolean {
    return this.#played !== undefined;
  }

  push(text: string): void {
    const { host, stack } = this.#context;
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
    this.#hasBegun = false;
    this.#context.host.speaker.flush();
  }

  /** Resolves once all of the answer has been played or cut off. */
  async finish(): Promise<void> {
    this.flush();
    await this.#played;
    this.#played = undefined;
  }

  discard(): void {
    this.#held = "";
  }

  #speak(length: number): void {
    const { host, life } = this.#context;
    const text = this.#held.slice(0, length);
    // An utterance does not begin with a space alone.
    if (life.reason !== undefined || (text.trim() === "" && (host.voice || !this.#hasBegun))) return;
    this.#held = this.#held.slice(length);
    this.#hasBegun = true;
    this.#played = new Promise((resolve) => host.speaker.stream(this.#agent, text, resolve));
  }
}
