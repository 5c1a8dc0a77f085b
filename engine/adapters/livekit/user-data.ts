/** A run's state is the session's `userData`, so that `expect.state` and checks see what the tools did. */
import { voice } from "@livekit/agents";
import type { Host } from "../../host/host.ts";

/** The `userData` of a run, from the option of `livekit()`. */
export async function createUserData(host: Host, initial: unknown): Promise<unknown> {
  if (initial !== undefined)
    mergeWithState(host, typeof initial === "function" ? await initial() : deepCopyFields(initial as object));
  return host.state;
}

/** From now on the state is whatever `session.userData` is. It stays the scenario's while the session has none. */
export function useUserDataAsState(host: Host, session: voice.AgentSession): void {
  const { get, set } = Object.getOwnPropertyDescriptor(voice.AgentSession.prototype, "userData") ?? {};
  let userData: unknown;
  try {
    userData = session.userData;
  } catch {
    // It throws if there is none.
  }
  mergeWithState(host, userData);
  if (userData !== undefined) session.userData = host.state;
  Object.defineProperty(session, "userData", {
    get,
    set(value: unknown) {
      set?.call(session, value);
      host.replaceState(value);
    },
  });
}

/** The app may hold `userData` elsewhere, so that object becomes the state, with the fields of the scenario's. */
function mergeWithState(host: Host, userData: unknown): void {
  const { state } = host;
  if (userData === undefined || userData === state) return;
  if (typeof userData === "object" && userData !== null) {
    // An instance may have private fields, which cannot be moved.
    if (!isPlainObject(state)) return void Object.assign(state as object, { ...userData, ...(state as object) });
    for (const [key, value] of Object.entries(state)) {
      Reflect.set(userData, key, value);
      // The scenario may hold its state elsewhere too.
      Reflect.defineProperty(state, key, {
        get: () => Reflect.get(userData, key),
        set: (next: unknown) => Reflect.set(userData, key, next),
      });
    }
  }
  host.replaceState(userData);
}

/** Data is copied, so that no run sees another's. Functions and instances of classes, such as clients, are shared. */
function deepCopyData(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(deepCopyData);
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [key, deepCopyData(item)]));
  if (value instanceof Set) return new Set([...value].map(deepCopyData));
  return isPlainObject(value) ? deepCopyFields(value) : value;
}

function deepCopyFields(value: object): object {
  const fields = Object.fromEntries(Object.entries(value).map(([key, item]) => [key, deepCopyData(item)]));
  return Object.setPrototypeOf(fields, Object.getPrototypeOf(value));
}

function isPlainObject(value: unknown): value is object {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}
