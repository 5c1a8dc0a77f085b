/** Instances of rtc-node's participant classes that have no native handle. */
import { LocalParticipant, ParticipantKind, RemoteParticipant, TrackKind, TrackSource } from "@livekit/rtc-node";
import { withParticipantInfo } from "../private-members.ts";
import type { SimulatedJobApi } from "./current-job.ts";

export interface ParticipantFields {
  identity: string;
  name?: string;
  metadata?: string;
  attributes?: Record<string, string>;
  kind: ParticipantKind;
}

/** The topic on which a session mirrors its events to LiveKit's debugging tools. */
const SESSION_EVENTS_TOPIC = "lk.agent.session";

function createParticipant<Kind extends RemoteParticipant | LocalParticipant>(
  prototype: Kind,
  { identity, name = "", metadata = "", attributes, kind }: ParticipantFields,
): Kind {
  const fields = {
    sid: `PA_${identity}`,
    identity,
    name,
    metadata,
    attributes: { ...attributes },
    kind,
    kindDetails: [],
    disconnectReason: undefined,
    trackPublications: new Map(),
  };
  return withParticipantInfo(Object.create(prototype, Object.getOwnPropertyDescriptors(fields)));
}

/** It has a subscribed microphone track, whose audio cannot be read. */
export function createRemoteParticipant(job: SimulatedJobApi, fields: ParticipantFields): RemoteParticipant {
  const participant = createParticipant(RemoteParticipant.prototype, fields);
  const described = { sid: `TR_${fields.identity}`, name: "microphone", kind: TrackKind.KIND_AUDIO, muted: false };
  const track = new Proxy(described, {
    get: (target, key) =>
      typeof key === "string" && /handle/i.test(key)
        ? job.refuse("Reading a participant's audio track")
        : Reflect.get(target, key),
  });
  const publication = {
    ...described,
    source: TrackSource.SOURCE_MICROPHONE,
    subscribed: true,
    track,
    setSubscribed: (subscribed: boolean) => subscribed || job.refuse("Unsubscribing from a track"),
  };
  participant.trackPublications.set(described.sid, publication as never);
  return participant;
}

/** As on a server, an empty value deletes an attribute. */
export function setAttributes(
  participant: RemoteParticipant | LocalParticipant,
  changes: Record<string, string>,
): void {
  const entries = Object.entries({ ...participant.attributes, ...changes });
  Object.assign(participant, { attributes: Object.fromEntries(entries.filter(([, value]) => value)) });
}

/** The agent. Each method that is not written here ends the run. */
export function createLocalParticipant(job: SimulatedJobApi, identity: string): LocalParticipant {
  const participant = createParticipant(LocalParticipant.prototype, { identity, kind: ParticipantKind.AGENT });
  const send = (text: string, topic: string | undefined): void => job.record({ action: "send", topic, text });
  const simulated: Record<string, unknown> = {
    publishDtmf: async (_code: number, keys: string) => job.record({ action: "press", keys }),
    publishData: async (data: Uint8Array, options?: { topic?: string }) =>
      send(new TextDecoder().decode(data), options?.topic),
    async sendText(text: string, options?: { topic?: string }) {
      send(text, options?.topic);
      return {
        streamId: crypto.randomUUID(),
        topic: options?.topic ?? "",
        mimeType: "text/plain",
        timestamp: Date.now(),
      };
    },
    streamBytes: async (options?: { topic?: string }) =>
      options?.topic === SESSION_EVENTS_TOPIC
        ? { write() {}, close() {} }
        : job.refuse("room.localParticipant.streamBytes()"),
    setAttributes: async (changes: Record<string, string>) => setAttributes(participant, changes),
    updateMetadata: async (metadata: string) => void Object.assign(participant, { metadata }),
    updateName: async (name: string) => void Object.assign(participant, { name }),
    // No participant calls a method, so a handler is never needed.
    registerRpcMethod() {},
    unregisterRpcMethod() {},
  };
  for (const name of Object.getOwnPropertyNames(LocalParticipant.prototype)) {
    if (name !== "constructor") simulated[name] ??= () => job.refuse(`room.localParticipant.${name}()`);
  }
  return Object.assign(participant, simulated);
}
