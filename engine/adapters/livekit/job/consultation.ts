/** The side call of a warm transfer: a second session, in a room of its own, that talks to a scripted human in text. */
import { voice } from "@livekit/agents";
import { DisconnectReason, type RemoteParticipant, type Room } from "@livekit/rtc-node";
import type { Host } from "../../../host/host.ts";
import { endOfCurrentInstant } from "../../../world/clock.ts";
import { ConditionWaiters } from "../../../world/conditions.ts";
import type { ProgramConversation } from "../program.ts";
import type { SimulatedJobApi } from "./current-job.ts";
import type { AnsweringHuman } from "./options.ts";
import type { SimulatedRoom } from "./room.ts";

/** `WarmTransferTask` gives its agent no id, so it would share the script of every other agent that has none. */
const TRANSFER_AGENT_ID = "transfer_agent";

const SessionEventTypes = voice.AgentSessionEventTypes;

export class TransferConsultation {
  readonly room: Room;
  isOpen = true;
  readonly #host: Host;
  readonly #job: SimulatedJobApi;
  readonly #session: voice.AgentSession;
  readonly #speeches = new Set<voice.SpeechHandle>();
  readonly #conditions = new ConditionWaiters();

  constructor(
    host: Host,
    job: SimulatedJobApi,
    conversation: ProgramConversation,
    { session, agent, room }: { session: voice.AgentSession; agent: voice.Agent; room: Room },
  ) {
    this.room = room;
    this.#host = host;
    this.#job = job;
    this.#session = session;
    if (agent.id === "default_agent") Object.defineProperty(agent, "id", { value: TRANSFER_AGENT_ID });
    const stack = conversation.recordOtherSession(session, agent, "warm transfer");
    session.updateAgent = () => job.refuse("A handoff in the side call of a warm transfer");
    session.on(SessionEventTypes.SpeechCreated, ({ speechHandle }) => {
      this.#speeches.add(speechHandle);
      speechHandle.addDoneCallback(() => {
        this.#speeches.delete(speechHandle);
        this.#conditions.notify();
      });
    });
    session.on(SessionEventTypes.ConversationItemAdded, ({ item }) => {
      if (item.type === "message" && item.role === "assistant" && item.textContent)
        job.record({ action: "tellHuman", text: item.textContent });
    });
    session.on(SessionEventTypes.Close, () => {
      this.isOpen = false;
      stack.return("the side call ended", {});
      this.#conditions.notify();
      conversation.checkIdle();
    });
  }

  /** The human says each line once the agent has finished, and hangs up if still in the room after the last. */
  async talk(room: SimulatedRoom, participant: RemoteParticipant, { says }: AnsweringHuman): Promise<void> {
    const unsaid = [...says];
    this.#host.scope.scriptProgress.unsaidByHumans.push(unsaid);
    for (const text of says) {
      await this.#untilAgentIsQuiet();
      if (!this.isOpen || !room.participants.has(participant.identity)) return;
      unsaid.shift();
      this.#job.record({ action: "hearHuman", text });
      this.#session.generateReply({ userInput: text });
    }
    await this.#untilAgentIsQuiet();
    room.remove(participant, DisconnectReason.CLIENT_INITIATED);
  }

  async #untilAgentIsQuiet(): Promise<void> {
    do {
      await this.#conditions.until(() => this.#speeches.size === 0 || !this.isOpen);
      await endOfCurrentInstant(this.#host.clock);
    } while (this.#speeches.size > 0 && this.isOpen);
  }
}
