import type { RoomAction } from "../../../trace/room-action.ts";
import { sessionOwnerStorage } from "../session-takeover.ts";

/** What the stand-ins for LiveKit's classes need of the job that the running code belongs to. */
export interface SimulatedJobApi {
  hasAvatar: boolean;
  /** Merged over the options of each `AgentSession` that an entry file constructs. */
  readonly sessionOptions: object | undefined;
  connectRoom(room: object, token: string): Promise<void>;
  record(action: RoomAction): void;
  /** Ends the run as an `error`, whatever the app does with the error that this throws. */
  refuse(feature: string, remedy?: string): never;
}

const jobsByConversation = new WeakMap<object, SimulatedJobApi>();

export const setCurrentJob = (job: SimulatedJobApi): void =>
  void jobsByConversation.set(sessionOwnerStorage.getStore() as object, job);

/** It is set while the app's modules load and in `prewarm` too, where `getJobContext()` is not. */
export const currentJob = (): SimulatedJobApi | undefined =>
  jobsByConversation.get(sessionOwnerStorage.getStore() as object);

/** The host is in a reserved domain, so nothing that escapes interception reaches a server. */
export const SIMULATED_SERVER_URL = "ws://livekit.invalid";
