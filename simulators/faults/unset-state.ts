/** The state of an agent that was given none. It notes each read of a field that it lacks, which may be why a tool crashes. */
import type { Scope } from "../../engine/host/scope.ts";
import { owningWorld } from "../../engine/world/world.ts";

export interface UnsetStateRead {
  field: string;
  /** How many events came before it. */
  seq: number;
}

/** What `await` and `JSON.stringify` look for in any object. */
const IMPLICITLY_READ_FIELDS = ["then", "toJSON"];

const listenersByWorld = new WeakMap<object, (field: string) => void>();

/** Only a missing field is looked up in the prototype, so the state itself is no proxy, and can be cloned. */
const UNSET_STATE_PROTOTYPE = new Proxy(
  {},
  {
    get(target, field, state) {
      if (typeof field === "string" && !(field in target) && !IMPLICITLY_READ_FIELDS.includes(field))
        listenersByWorld.get(owningWorld() ?? {})?.(field);
      return Reflect.get(target, field, state);
    },
  },
);

export const createUnsetState = (): object => Object.create(UNSET_STATE_PROTOTYPE);

export function watchUnsetState({ clock, trace }: Scope, onRead: (read: UnsetStateRead) => void): void {
  listenersByWorld.set(clock, (field) => onRead({ field, seq: trace.events.length }));
}
