/** All that carries speech: the caller's words into LiveKit, and the agents' words out of it. */
import { type llm, voice } from "@livekit/agents";
import type { Host } from "../../host/host.ts";
import type { CallerTurn } from "../../trace/events.ts";
import { CallerInput } from "./caller-input.ts";
import { MuteTTS, SimulatedAudioOutput, synthesiseSilentFrame } from "./playout.ts";

type SpeechModels = Pick<voice.AgentUpdateOptions, "stt" | "vad" | "tts">;

export class SpeechIo {
  readonly #host: Host;
  readonly #playout: SimulatedAudioOutput;
  /** Turns that came before there was a session. */
  readonly #earlyTurns: Pick<CallerTurn, "turn" | "text">[] = [];
  #input: CallerInput | undefined;

  constructor(host: Host) {
    this.#host = host;
    this.#playout = new SimulatedAudioOutput(host);
  }

  /** Called just before LiveKit starts the caller's session. `deliver` records that the active agent took a turn. */
  attach(session: voice.AgentSession, deliver: (turn: number) => void): void {
    session.stt = session.vad = undefined;
    session.tts = this.#host.voice && new MuteTTS();
    session.updateOptions({ turnHandling: { turnDetection: null } });
    const input = new CallerInput(this.#host, session, deliver);
    this.#input = input;
    for (const { turn, text } of this.#earlyTurns) input.add(turn, text);
    this.#playout.attach(session);
    session.on(voice.AgentSessionEventTypes.ConversationItemAdded, ({ item }) => {
      if (item.type === "message") input.accept(item);
    });
  }

  /** What takes the place of the speech models that an agent has, or changes to. */
  replaceModels({ stt, vad, tts }: SpeechModels): SpeechModels {
    return { stt: stt && null, vad: vad && null, tts: tts && (this.#host.voice ? new MuteTTS() : null) };
  }

  /** Called once for each agent, before any of its code has run. */
  instrument(agent: voice.Agent): void {
    const { onUserTurnCompleted, transcriptionNode } = agent;
    agent.ttsNode = synthesiseSilentFrame;
    agent.onUserTurnCompleted = async (chatCtx, message: llm.ChatMessage) => {
      this.#input?.recognise(message);
      try {
        await onUserTurnCompleted.call(agent, chatCtx, message);
      } catch (error) {
        if (error instanceof voice.StopResponse) this.#input?.ignore(message);
        throw error;
      }
    };
    agent.transcriptionNode = async (text, settings) => {
      const transcript = await transcriptionNode.call(agent, text, settings);
      this.#playout.speaker = agent.id;
      return transcript;
    };
  }

  interrupt(): void {
    this.#input?.begin();
  }

  hear(turn: Pick<CallerTurn, "turn" | "text">): void {
    if (this.#input) this.#input.add(turn.turn, turn.text);
    else this.#earlyTurns.push(turn);
  }

  /** Called when LiveKit has done all that it can at this instant. It says whether it gave LiveKit more to do. */
  sendWaitingInput(): boolean {
    return this.#input?.commit() ?? false;
  }

  /** Whether LiveKit has words of the caller's that it has neither taken as a turn nor dropped. The caller waits. */
  get hasPendingInput(): boolean {
    return false;
  }

  hangUp(): void {
    this.#playout.hangUp();
    this.#input?.end();
  }
}
