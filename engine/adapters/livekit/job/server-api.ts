/** Answers livekit-server-sdk's requests, which are Twirp calls in JSON, on any host. */
import {
  DisconnectReason,
  type Participant,
  ParticipantKind,
  type RemoteParticipant,
  RoomEvent,
} from "@livekit/rtc-node";
import { livekitServerMethodAt } from "../../../formats/vendor-hosts.ts";
import type { HttpRequest } from "../../../host/middleware.ts";
import type { SimulatedJobApi } from "./current-job.ts";
import type { DialledHuman } from "./options.ts";
import { setAttributes } from "./participants.ts";
import type { SimulatedRoom } from "./room.ts";
import type { FailedCallOutcome, SimulatedServer } from "./server.ts";

const OTLP_PATH_PATTERN = /\/v1\/(?:traces|logs|metrics)$/;
const OTLP_JSON_PATTERN = /^\{"resource(?:Spans|Logs|Metrics)"/;
const DEFAULT_RINGING_TIMEOUT_MS = 30_000;

const SIP_FAILURES: Record<FailedCallOutcome, [status: number, code: string, sipCode: string, sipStatus: string]> = {
  busy: [429, "resource_exhausted", "486", "Busy Here"],
  declines: [403, "permission_denied", "603", "Decline"],
  "no-answer": [408, "deadline_exceeded", "408", "Request Timeout"],
};

/** The fields that the methods below read. JSON leaves out one that has its default value. */
interface RequestBody {
  room: string;
  roomName: string;
  name?: string;
  names?: string[];
  identity: string;
  metadata?: string;
  attributes?: Record<string, string>;
  permission?: unknown;
  destinationRoom: string;
  data?: string;
  topic?: string;
  sipCallTo: string;
  sipNumber?: string;
  sipTrunkId?: string;
  dtmf?: string;
  transferTo: string;
  participantIdentity: string;
  participantName?: string;
  participantMetadata?: string;
  participantAttributes?: Record<string, string>;
  waitUntilAnswered?: boolean;
  /** Such as "30s". */
  ringingTimeout?: string;
}

/** An app's own API may have the same path. */
const isOpenTelemetryExport = ({ url, headers, body }: HttpRequest): boolean =>
  OTLP_PATH_PATTERN.test(url.pathname) &&
  (headers.get("content-type") === "application/x-protobuf" ||
    /\bOTel-OTLP/.test(headers.get("user-agent") ?? "") ||
    OTLP_JSON_PATTERN.test(String(body)));

const twirpError = (status: number, code: string, msg: string, meta?: object): Response =>
  Response.json({ code, msg, meta }, { status });

function sipFailureResponse(outcome: FailedCallOutcome): Response {
  const [status, code, sip_status_code, sip_status] = SIP_FAILURES[outcome];
  return twirpError(status, code, `sip status: ${sip_status_code}: ${sip_status}`, { sip_status_code, sip_status });
}

const ringingTimeoutMs = ({ ringingTimeout }: RequestBody): number =>
  ringingTimeout ? Number.parseFloat(ringingTimeout) * 1000 : DEFAULT_RINGING_TIMEOUT_MS;

const outcomeOf = (human: DialledHuman): string => (typeof human === "string" ? human : "answers");

const roomInfo = ({ sid, name, metadata, participants, agents }: SimulatedRoom): object => ({
  ...{ sid, name, metadata },
  numParticipants: participants.size + agents.length,
});

const participantInfo = ({ sid, identity, name, metadata, attributes, kind }: Participant): object => ({
  ...{ sid, identity, name, metadata, attributes },
  kind: ParticipantKind[kind],
  state: "ACTIVE",
});

export class ServerApi {
  readonly #job: SimulatedJobApi;
  readonly #server: SimulatedServer;
  /** A method throws the `Response` of an error. */
  readonly #methods: Record<string, (body: RequestBody) => unknown> = {
    "RoomService.CreateRoom": ({ name = "", metadata }) => roomInfo(this.#server.getOrCreateRoom(name, metadata)),
    "RoomService.ListRooms": ({ names }) => ({
      rooms: [...this.#server.rooms.values()].filter(({ name }) => names?.includes(name) ?? true).map(roomInfo),
    }),
    "RoomService.DeleteRoom": ({ room }) => {
      const found = this.#room(room);
      // Deleting a transfer's own room must not pass for hanging up on the caller.
      if (found === this.#server.jobRoom) this.#job.record({ action: "deleteRoom" });
      this.#server.deleteRoom(found);
    },
    "RoomService.UpdateRoomMetadata": ({ room, metadata = "" }) => {
      const found = Object.assign(this.#room(room), { metadata });
      found.emit(RoomEvent.RoomMetadataChanged, metadata);
      return roomInfo(found);
    },
    "RoomService.ListParticipants": ({ room }) => {
      const { participants, agents } = this.#room(room);
      return { participants: [...participants.values(), ...agents].map(participantInfo) };
    },
    "RoomService.GetParticipant": ({ room, identity }) => participantInfo(this.#participant(room, identity)),
    "RoomService.UpdateParticipant": (body) => this.#updateParticipant(body),
    "RoomService.RemoveParticipant": ({ room, identity }) => {
      const participant = this.#participant(room, identity);
      this.#job.record({ action: "remove", identity });
      this.#room(room).remove(participant, DisconnectReason.PARTICIPANT_REMOVED);
    },
    "RoomService.MoveParticipant": ({ room, identity, destinationRoom }) => {
      const [participant, destination] = [this.#participant(room, identity), this.#room(destinationRoom)];
      this.#job.record({ action: "move", identity, room: destinationRoom });
      this.#room(room).remove(participant, DisconnectReason.MIGRATION);
      destination.add(participant);
    },
    "RoomService.SendData": ({ room, data = "", topic }) => {
      this.#room(room);
      this.#job.record({ action: "send", topic, text: Buffer.from(data, "base64").toString() });
    },
    "SIP.CreateSIPParticipant": (body) => this.#dial(body),
    "SIP.TransferSIPParticipant": (body) => this.#transfer(body),
  };

  constructor(job: SimulatedJobApi, server: SimulatedServer) {
    this.#job = job;
    this.#server = server;
  }

  /** Gives nothing for a request that is not to LiveKit's server API. */
  async respond(request: HttpRequest): Promise<Response | undefined> {
    // It holds whole conversations, and goes nowhere.
    if (isOpenTelemetryExport(request)) return new Response(null, { status: 204 });
    const { url, body } = request;
    const name = livekitServerMethodAt(url);
    if (!name) return undefined;
    const answer =
      this.#methods[name] ??
      this.#job.refuse(`${name} of LiveKit's server API`, `Serve POST *${url.pathname} from the scenario's http.`);
    try {
      return Response.json((await answer(JSON.parse(body?.toString() ?? "{}"))) ?? {});
    } catch (error) {
      if (error instanceof Response) return error;
      throw error;
    }
  }

  #room(name: string): SimulatedRoom {
    const room = this.#server.rooms.get(name);
    if (!room) throw twirpError(404, "not_found", "requested room does not exist");
    return room;
  }

  #participant(roomName: string, identity: string): RemoteParticipant {
    const room = this.#room(roomName);
    if (room.agents.some((agent) => agent.identity === identity))
      this.#job.refuse("A server API request about the agent's own participant");
    const participant = room.participants.get(identity);
    if (!participant) throw twirpError(404, "not_found", "participant does not exist");
    return participant;
  }

  #updateParticipant({ room, identity, name, metadata, attributes, permission }: RequestBody): object {
    if (permission) this.#job.refuse("Changing a participant's permission with RoomService.UpdateParticipant");
    const [found, participant] = [this.#room(room), this.#participant(room, identity)];
    Object.assign(participant, name && { name }, metadata && { metadata });
    setAttributes(participant, attributes ?? {});
    if (name) found.emit(RoomEvent.ParticipantNameChanged, name, participant);
    if (metadata) found.emit(RoomEvent.ParticipantMetadataChanged, metadata, participant);
    if (attributes) found.emit(RoomEvent.ParticipantAttributesChanged, attributes, participant);
    return participantInfo(participant);
  }

  async #dial(body: RequestBody): Promise<object> {
    const { sipCallTo: to, roomName, participantIdentity: identity, dtmf } = body;
    const server = this.#server;
    const room = server.getOrCreateRoom(roomName);
    const fallback = server.awaitsCaller(room) ? { says: [], ringMs: 0 } : undefined;
    const human = await server.ring(to, ringingTimeoutMs(body), fallback);
    if (typeof human === "string" && !body.waitUntilAnswered)
      this.#job.refuse("A call that fails after createSipParticipant() without waitUntilAnswered");
    // The app may have given up while the phone rang.
    if (server.rooms.get(roomName) !== room) throw twirpError(408, "canceled", "the room was deleted");
    this.#job.record({ action: "dial", to, outcome: outcomeOf(human) });
    if (typeof human === "string") throw sipFailureResponse(human);
    if (dtmf) this.#job.record({ action: "press", keys: dtmf.replaceAll("w", "") });
    const attributes = {
      "sip.callID": `SCL_${identity}`,
      "sip.callStatus": "active",
      "sip.phoneNumber": to,
      ...(body.sipTrunkId && { "sip.trunkID": body.sipTrunkId }),
      ...(body.sipNumber && { "sip.trunkPhoneNumber": body.sipNumber }),
      ...body.participantAttributes,
    };
    server.join(room, { identity, name: body.participantName, metadata: body.participantMetadata, attributes }, human);
    return { participantId: `PA_${identity}`, participantIdentity: identity, roomName, sipCallId: `SCL_${identity}` };
  }

  async #transfer(body: RequestBody): Promise<void> {
    const { roomName, participantIdentity, transferTo: to } = body;
    const [room, participant] = [this.#room(roomName), this.#participant(roomName, participantIdentity)];
    if (participant.kind !== ParticipantKind.SIP)
      throw twirpError(400, "invalid_argument", "no SIP session associated with participant");
    const human = await this.#server.ring(to, ringingTimeoutMs(body));
    this.#job.record({ action: "transfer", to, outcome: outcomeOf(human) });
    if (typeof human === "string") throw sipFailureResponse(human);
    room.remove(participant, DisconnectReason.CLIENT_INITIATED);
  }
}
