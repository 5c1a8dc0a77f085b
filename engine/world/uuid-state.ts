/** uuid's time-based versions remember the last timestamp and a counter. This gives each world its own. */
import { randomInt } from "node:crypto";
import { createRequire } from "node:module";
import { readClosureVariable } from "./inspect-modules.ts";
import { currentWorld, type World } from "./world.ts";

const require = createRequire(import.meta.url);

const TIME_BASED_UUID_FILE_PATTERN = /[\\/]uuid[^\\/]*[\\/](?:dist[^\\/]*[\\/])?(?:[\w-]+[\\/])?v([17])\.js$/;
const UUID_STATE_FIELDS = ["msecs", "nsecs", "seq", "node", "clockseq"];

/** For each module, what to do before it makes an id. Null if its state is out of reach. */
const beforeGenerateHooksByFile = new Map<string, (() => void) | null>();

/**
 * Call it when the module `file` asks for random bytes, which it does before it reads its state. It returns false if
 * the module would keep those bytes for later ids, as `v1` does before uuid 11.
 */
export function isolateUuidState(file: string): boolean {
  const version = TIME_BASED_UUID_FILE_PATTERN.exec(file)?.[1];
  if (!version) return true;
  if (!beforeGenerateHooksByFile.has(file)) {
    const generate = require(file).default;
    const state = readClosureVariable(generate, "_state");
    if (state) makeFieldsPerWorld(state);
    beforeGenerateHooksByFile.set(file, state ? () => {} : version === "7" ? v7CounterSetter(generate) : null);
  }
  const prepare = beforeGenerateHooksByFile.get(file);
  prepare?.();
  return prepare !== null;
}

/** uuid 11 and later keep their state in one object. */
function makeFieldsPerWorld(state: object): void {
  const outsideWorlds: Record<string, unknown> = { ...state };
  const fieldsOfCaller = createPerWorldGetter<Record<string, unknown>>((world) => (world ? {} : outsideWorlds));
  for (const field of UUID_STATE_FIELDS) {
    Object.defineProperty(state, field, {
      get: () => fieldsOfCaller()[field],
      set(value) {
        fieldsOfCaller()[field] = value;
      },
    });
  }
}

const MAX_INITIAL_V7_COUNTER = 2 ** 30;

/** uuid 10 keeps its state in variables, which a call with options overwrites. */
function v7CounterSetter(v7: (options: object) => string): () => void {
  const counterOfCaller = createPerWorldGetter((world) => ({
    seq: world
      ? Math.floor(world.random("uuid counter")() * MAX_INITIAL_V7_COUNTER)
      : randomInt(MAX_INITIAL_V7_COUNTER),
  }));
  return () => void v7({ msecs: 0, seq: counterOfCaller().seq++, random: new Uint8Array(16) });
}

/** A getter for one value in each world, and one outside them. */
function createPerWorldGetter<T>(create: (world: World | undefined) => T): () => T {
  const values = new WeakMap<object, T>();
  return () => {
    const world = currentWorld();
    const key = world ?? globalThis;
    if (!values.has(key)) values.set(key, create(world));
    return values.get(key) as T;
  };
}
