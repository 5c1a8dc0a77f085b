/** Makes a state from its snapshot. Reading a part that the snapshot lost throws. */
import { hasSecretPlaceholder, restoreSecrets } from "../input/placeholders.ts";
import type { StatePath, StateSnapshot, ValueTypeAnnotation } from "./state-snapshot.ts";

export interface StoredState extends Pick<StateSnapshot, "turn" | "whole" | "types"> {
  state: unknown;
}

type JsonContainer = Record<string | number, unknown>;
/** Where a value is in the JSON. */
type JsonSlot = [container: JsonContainer, key: string | number];

const PROXY_READ_TRAPS = ["get", "has", "ownKeys", "getOwnPropertyDescriptor", "getPrototypeOf"];
const LOST_VALUE = Symbol("lost");

/** An object on which each of `traps` throws. */
export function unreadableObject(createError: () => Error, traps = PROXY_READ_TRAPS): object {
  const refuse = (): never => {
    throw createError();
  };
  return new Proxy({}, Object.fromEntries(traps.map((trap) => [trap, refuse])));
}

/** It takes over `stored`. `onLostRead` is given a sentence on what was read, and returns the error to throw. */
export function restoreState(
  { state, whole, types = [] }: StoredState,
  onLostRead: (problem: string) => Error,
): unknown {
  if (state === null && !whole)
    return unreadableObject(() => onLostRead("its state was too large to store, or circular."));
  const root = { state };
  const slotAt = (path: StatePath): JsonSlot =>
    path.reduce<JsonSlot>(([container, key], next) => [container[key] as JsonContainer, next], [root, "state"]);
  const lostError = (path: StatePath): Error =>
    onLostRead(`${["state", ...path].join(".")} was not stored whole. Only plain data that holds no secret is.`);
  // Paths are those of the JSON, so all are followed before any value is replaced.
  const slots = types.map(([path, type, other]) => [slotAt(path), type === "same" && slotAt(other)] as const);
  for (const [index, [[container, key], sameAs]] of slots.entries()) {
    const entry = types[index] as ValueTypeAnnotation;
    const [path] = entry;
    const createError = (): Error => lostError(path);
    if (entry[1] === "instance") {
      Object.setPrototypeOf(container[key], unreadableObject(createError, ["get", "has"]));
      continue;
    }
    const value = sameAs ? readUnlessLost(...sameAs) : restoreValue(container[key], entry);
    if (value === LOST_VALUE && container === root) return unreadableObject(createError);
    const get = (): never => {
      throw createError();
    };
    const field = value === LOST_VALUE ? { get } : { value, writable: true };
    Object.defineProperty(container, key, { ...field, enumerable: true, configurable: true });
  }
  return root.state;
}

function readUnlessLost(container: JsonContainer, key: string | number): unknown {
  return Object.getOwnPropertyDescriptor(container, key)?.get ? LOST_VALUE : container[key];
}

function restoreValue(json: unknown, [, type, keys]: ValueTypeAnnotation): unknown {
  const itemAt = (key: unknown): unknown => readUnlessLost(json as JsonContainer, `${key}`);
  switch (type) {
    case "undefined":
      return undefined;
    case "bigint":
      return BigInt(json as string);
    case "number":
      return Number((json as string).slice(1, -1));
    case "Date":
      return new Date((json as string | null) ?? Number.NaN);
    case "null-prototype":
      return Object.setPrototypeOf(json, null);
    case "blanked": {
      const text = restoreSecrets(json as string);
      return hasSecretPlaceholder(text) ? LOST_VALUE : text;
    }
    case "Set": {
      const items = Object.keys(json as object).map(itemAt);
      return items.includes(LOST_VALUE) ? LOST_VALUE : new Set(items);
    }
    case "Map":
      return keys.map(itemAt).includes(LOST_VALUE) ? LOST_VALUE : new Map(keys.map((key) => [key, itemAt(key)]));
    default:
      return LOST_VALUE;
  }
}
