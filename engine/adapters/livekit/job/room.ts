/** A room as the server holds it, and rtc-node's `Room` as a view of one. */
import type { EventEmitter } from "node:events";
import { ConnectionState, DisconnectReason, type RemoteParticipant, Room, RoomEvent } from "@livekit/rtc-node";
import { wrapMethod } from "../../../world/replace.ts";
import { currentJob, type SimulatedJobApi } from "./current-job.ts";
import { createLocalParticipant } from "./participants.ts";

/** In the order of their codes in RFC 4733. */
const DTMF_KEYS = "0123456789*#ABCD";

wrapMethod<Room>(Room.prototype, "connect", async (room, [, token], connect) => {
  const job = currentJob();
  return job ? job.connectRoom(room, token as string) : connect();
});

export class SimulatedRoom {
  readonly name: string;
  readonly sid: string;
  readonly participants = new Map<string, RemoteParticipant>();
  metadata: string;
  readonly #job: SimulatedJobApi;
  readonly #createdAtMs = Date.now();
  /** The app's connections to it. */
  readonly #clients = new Set<Room>();

  constructor(job: SimulatedJobApi, name: string, metadata = "") {
    this.#job = job;
    this.name = name;
    this.sid = `RM_${name}`;
    this.metadata = metadata;
  }

  /** As in production, a `Room` has no name and no participants before this. */
  connect(client: Room, identity: string): void {
    // `session.start()` and the entry may both be connecting.
    if (this.#clients.has(client)) return;
    const isConnected = (): boolean => this.#clients.has(client);
    const getters: Partial<Record<keyof Room, () => unknown>> = {
      name: () => this.name,
      metadata: () => this.metadata,
      isConnected,
      connectionState: () => (isConnected() ? ConnectionState.CONN_CONNECTED : ConnectionState.CONN_DISCONNECTED),
      numParticipants: () => this.participants.size + this.#clients.size,
      numPublishers: () => this.participants.size + this.#clients.size,
      creationTime: () => new Date(this.#createdAtMs),
    };
    for (const [name, get] of Object.entries(getters)) Object.defineProperty(client, name, { get, configurable: true });
    Object.assign(client, {
      localParticipant: createLocalParticipant(this.#job, identity),
      remoteParticipants: new Map(this.participants),
      getSid: async () => this.sid,
      disconnect: async () => this.#disconnect(client, DisconnectReason.CLIENT_INITIATED),
      getRtcStats: () => this.#job.refuse("room.getRtcStats()"),
      simulateScenario: () => this.#job.refuse("room.simulateScenario()"),
    });
    this.#clients.add(client);
    client.emit(RoomEvent.ConnectionStateChanged, ConnectionState.CONN_CONNECTED);
  }

  has(client: Room): boolean {
    return this.#clients.has(client);
  }

  /** The agent's own participant in each connection. */
  get agents(): NonNullable<Room["localParticipant"]>[] {
    return [...this.#clients].flatMap(({ localParticipant }) => localParticipant ?? []);
  }

  add(participant: RemoteParticipant): void {
    Object.assign(participant, { disconnectReason: undefined });
    this.participants.set(participant.identity, participant);
    for (const client of this.#clients) {
      client.remoteParticipants.set(participant.identity, participant);
      client.emit(RoomEvent.ParticipantConnected, participant);
      for (const publication of participant.trackPublications.values())
        client.emit(RoomEvent.TrackSubscribed, publication.track as never, publication, participant);
    }
  }

  remove(participant: RemoteParticipant, reason: DisconnectReason): void {
    if (!this.participants.delete(participant.identity)) return;
    Object.assign(participant, { disconnectReason: reason });
    for (const client of this.#clients) {
      client.remoteParticipants.delete(participant.identity);
      client.emit(RoomEvent.ParticipantDisconnected, participant);
    }
  }

  emit(event: RoomEvent, ...args: unknown[]): void {
    for (const client of this.#clients) (client as EventEmitter).emit(event, ...args);
  }

  /** It says whether anything was listening. */
  sendKeys(from: RemoteParticipant, keys: string): boolean {
    const isHeard = [...this.#clients].some((client) => client.listenerCount(RoomEvent.DtmfReceived) > 0);
    for (const key of keys.toUpperCase()) {
      if (DTMF_KEYS.includes(key)) this.emit(RoomEvent.DtmfReceived, DTMF_KEYS.indexOf(key), key, from);
    }
    return isHeard;
  }

  close(): void {
    for (const participant of this.participants.values()) this.remove(participant, DisconnectReason.ROOM_DELETED);
    for (const client of this.#clients) this.#disconnect(client, DisconnectReason.ROOM_DELETED);
  }

  #disconnect(client: Room, reason: DisconnectReason): void {
    if (!this.#clients.delete(client)) return;
    client.emit(RoomEvent.ConnectionStateChanged, ConnectionState.CONN_DISCONNECTED);
    client.emit(RoomEvent.Disconnected, reason);
  }
}
