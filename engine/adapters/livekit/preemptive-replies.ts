/** Follows the replies that LiveKit begins before the caller's turn has ended, until it uses them or throws them away. */
import { voice } from "@livekit/agents";
import { Speculation, type SpeculationOutcome } from "../../host/speculation.ts";

const { ConversationItemAdded, SpeechCreated } = voice.AgentSessionEventTypes;

export class PreemptiveReplies {
  /** LiveKit calls `llmNode` for a new reply in the same tick as it reports its speech. */
  #newSpeech: voice.SpeechHandle | undefined;
  readonly #undecided = new Map<voice.SpeechHandle, Speculation[]>();
  /** Each has a task that waits for it to be scheduled, perhaps for ever, as after `StopResponse`. */
  readonly #unscheduled = new Set<voice.SpeechHandle>();

  watch(session: voice.AgentSession): void {
    session.on(SpeechCreated, ({ speechHandle, source }) => {
      if (source === "generate_reply") this.#newSpeech = speechHandle;
      this.#unscheduled.add(speechHandle);
      speechHandle.addDoneCallback(() => {
        this.#unscheduled.delete(speechHandle);
        this.#settleDecided();
      });
    });
    session.on(ConversationItemAdded, () => this.#settleDecided());
  }

  /** How many replies wait to be scheduled. */
  get waitingCount(): number {
    for (const speech of this.#unscheduled) if (speech.scheduled) this.#unscheduled.delete(speech);
    return this.#unscheduled.size;
  }

  /** Call this as `llmNode` begins. It gives nothing for a reply to tool results, which is never preemptive. */
  takeNewSpeech(): voice.SpeechHandle | undefined {
    const speech = this.#newSpeech;
    this.#newSpeech = undefined;
    return speech;
  }

  /** Call this just before each request of `speech`. It gives nothing if the reply is not preemptive. */
  speculationFor(speech: voice.SpeechHandle | undefined): Speculation | undefined {
    this.#settleDecided();
    if (!speech) return undefined;
    // Another reply changes the history that an earlier preemptive one was made for.
    for (const other of this.#undecided.keys()) if (other !== speech) this.#settle(other, "discarded");
    if (speech.scheduled) return undefined;
    const speculation = new Speculation();
    this.#undecided.set(speech, [...(this.#undecided.get(speech) ?? []), speculation]);
    this.#settleDecided();
    return speculation;
  }

  close(): void {
    this.#settleDecided();
    for (const speech of this.#undecided.keys()) this.#settle(speech, "discarded");
  }

  #settleDecided(): void {
    for (const speech of this.#undecided.keys()) {
      if (speech.scheduled) this.#settle(speech, "used");
      else if (speech.interrupted || speech.done()) this.#settle(speech, "discarded");
    }
  }

  #settle(speech: voice.SpeechHandle, outcome: SpeculationOutcome): void {
    for (const speculation of this.#undecided.get(speech) ?? []) speculation.settle(outcome);
    this.#undecided.delete(speech);
  }
}
