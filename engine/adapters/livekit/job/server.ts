/** The rooms of one job, the caller, and the phones that the app can reach. */
import { DisconnectReason, ParticipantKind, type RemoteParticipant } from "@livekit/rtc-node";
import { type Clock, sleep } from "../../../world/clock.ts";
import type { SimulatedJobApi } from "./current-job.ts";
import type { AnsweringHuman, DialledHuman, JobSettings } from "./options.ts";
import { createRemoteParticipant, type ParticipantFields } from "./participants.ts";
import { SimulatedRoom } from "./room.ts";

const DEFAULT_ROOM_NAME = "offbook-room";
const DEFAULT_CALLER_IDENTITY = "caller";

/** What LiveKit's SIP service gives every inbound caller. The numbers are reserved for fiction. */
const INBOUND_SIP_ATTRIBUTES = {
  "sip.callID": "SCL_offbook",
  "sip.callStatus": "active",
  "sip.phoneNumber": "+12025550100",
  "sip.ruleID": "SDR_offbook",
  "sip.trunkID": "ST_offbook",
  "sip.trunkPhoneNumber": "+12025550199",
};

export type FailedCallOutcome = Extract<DialledHuman, string>;

export class SimulatedServer {
  readonly rooms = new Map<string, SimulatedRoom>();
  readonly jobRoom: SimulatedRoom;
  /** Unset until an outbound call is answered. */
  caller: RemoteParticipant | undefined;
  /** Told when a human has answered and joined a room. */
  onHumanJoined: (room: SimulatedRoom, participant: RemoteParticipant, human: AnsweringHuman) => void = () => {};
  readonly #job: SimulatedJobApi;
  readonly #clock: Clock;
  readonly #settings: JobSettings;

  constructor(job: SimulatedJobApi, clock: Clock, settings: JobSettings) {
    this.#job = job;
    this.#clock = clock;
    this.#settings = settings;
    const { room, participant: { outbound, identity = DEFAULT_CALLER_IDENTITY, ...caller } = {} } = settings;
    this.jobRoom = this.getOrCreateRoom(room?.name ?? DEFAULT_ROOM_NAME, room?.metadata);
    if (outbound) return;
    const isSip = Object.keys(caller.attributes ?? {}).some((name) => name.startsWith("sip."));
    const attributes = { ...(isSip && INBOUND_SIP_ATTRIBUTES), ...caller.attributes };
    const kind = isSip ? ParticipantKind.SIP : ParticipantKind.STANDARD;
    this.caller = createRemoteParticipant(job, { ...caller, identity, attributes, kind });
    this.jobRoom.add(this.caller);
  }

  getOrCreateRoom(name: string, metadata?: string): SimulatedRoom {
    const room = this.rooms.get(name) ?? new SimulatedRoom(this.#job, name, metadata);
    this.rooms.set(name, room);
    return room;
  }

  deleteRoom(room: SimulatedRoom): void {
    this.rooms.delete(room.name);
    room.close();
  }

  /** Rings `number`, and gives the human who answers it or the reason why nobody does. */
  async ring(number: string, timeoutMs: number, fallback?: DialledHuman): Promise<DialledHuman> {
    const { humans = {} } = this.#settings;
    const user = number.replace(/^(?:tel|sips?):|@.*/g, "");
    const key = [number, user, "*"].find((each) => Object.hasOwn(humans, each));
    const human = key === undefined ? fallback : humans[key];
    if (human === undefined) {
      const example = `humans: { ${JSON.stringify(user)}: "busy" }`;
      return this.#job.refuse(`A call to ${number}`, `Say who is at that number, as in ${example}.`);
    }
    const ringMs = typeof human === "object" ? human.ringMs : human === "no-answer" ? Number.POSITIVE_INFINITY : 0;
    if (ringMs > 0) await sleep(this.#clock, Math.min(ringMs, timeoutMs));
    return ringMs > timeoutMs ? "no-answer" : human;
  }

  /** Whether a call into `room` is the one to the caller of an outbound job. */
  awaitsCaller(room: SimulatedRoom): boolean {
    return room === this.jobRoom && !this.caller;
  }

  join(room: SimulatedRoom, fields: Omit<ParticipantFields, "kind">, human: AnsweringHuman): void {
    const isCaller = this.awaitsCaller(room);
    const attributes = { ...fields.attributes, ...(isCaller && this.#settings.participant?.attributes) };
    const participant = createRemoteParticipant(this.#job, { ...fields, attributes, kind: ParticipantKind.SIP });
    if (isCaller) this.caller = participant;
    room.add(participant);
    this.onHumanJoined(room, participant, human);
  }

  callerHangsUp(): void {
    if (this.caller) this.jobRoom.remove(this.caller, DisconnectReason.CLIENT_INITIATED);
  }
}
