/** What a module's variables hold just after it has loaded, to tell later whether anything has changed them. */
import { hash } from "node:crypto";
import { types } from "node:util";
import { STATE_REPORTER_VARIABLE } from "./expose-state.ts";

/** So many values, those nearest to the module's variables, are compared after every run. The rest are its large data. */
const MAX_VALUES_CHECKED_EVERY_RUN = 1000;
const BUFFER_BYTES_PER_STATE_VALUE = 64;
const PRIVATE_FIELD_PATTERN = /\bthis\.#\w/;

/** Objects that are compared as part of some module's state already, or that hold none. */
const trackedOrIgnoredObjects = new WeakSet<object>([globalThis, process, console]);

export const excludeFromStateTracking = (value: object): unknown => trackedOrIgnoredObjects.add(value);

export const isObject = (value: unknown): value is object => Object(value) === value;

/** One object or variable, with what it held. */
interface ValueSnapshot<Source = unknown> {
  source: Source;
  read(source: Source): readonly unknown[];
  contents: readonly unknown[];
}

export class ModuleStateSnapshot {
  /** The class of an object in it whose contents cannot be read, such as a promise or a package's with private fields. */
  opaque: string | undefined;
  readonly #small: ValueSnapshot[] = [];
  readonly #large: ValueSnapshot[] = [];

  constructor(exports: unknown, getters: readonly (() => unknown)[] = []) {
    const queue: unknown[] = [exports];
    let size = 0;
    const keep = (source: unknown, read: ValueSnapshot<never>["read"]): void => {
      const contents = [...read(source as never)];
      const cellSize = contents.length + (isBytes(source) ? source.byteLength / BUFFER_BYTES_PER_STATE_VALUE : 0);
      const isSmall = size + cellSize <= MAX_VALUES_CHECKED_EVERY_RUN;
      if (isSmall) size += cellSize || 1;
      (isSmall ? this.#small : this.#large).push({ source, read, contents } as ValueSnapshot);
      for (const value of contents) if (isObject(value)) queue.push(value);
    };
    for (const getter of getters) keep(getter, readVariable);
    for (const value of queue) {
      if (!isObject(value) || trackedOrIgnoredObjects.has(value)) continue;
      if (hasUnreadableContents(value)) {
        this.opaque = types.isProxy(value) ? "Proxy" : value.constructor?.name || "generator";
        return;
      }
      trackedOrIgnoredObjects.add(value);
      if (isStandardSchema(value)) continue;
      keep(value, contentsReaderFor(value));
      if (!isPlainData(value)) queue.push(...prototypesHoldingData(value));
    }
  }

  get smallStateChanged(): boolean {
    return this.#small.some(hasChangedSinceSnapshot);
  }

  get largeDataChanged(): boolean {
    return this.#large.some(hasChangedSinceSnapshot);
  }
}

function hasChangedSinceSnapshot({ source, read, contents }: ValueSnapshot): boolean {
  const now = read(source);
  if (now.length !== contents.length) return true;
  for (let index = 0; index < now.length; index++) if (!Object.is(now[index], contents[index])) return true;
  return false;
}

export function isPlainData(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === Array.prototype || prototype === null;
}

/** Zod and the other Standard Schema libraries fill caches inside a schema, which change no result. */
export const isStandardSchema = (value: object): boolean => "~standard" in value;

/** Classes with private fields whose text is all that they hold. */
const isUrl = (value: object): boolean => value instanceof URL || value instanceof URLSearchParams;

function hasUnreadableContents(value: object): boolean {
  if (types.isProxy(value)) return true;
  if (isPlainData(value) || typeof value === "function" || isUrl(value)) return false;
  if (value instanceof Promise || value instanceof WeakMap || value instanceof WeakSet) return true;
  return "next" in value && (Symbol.iterator in value || Symbol.asyncIterator in value)
    ? true
    : hasPackagePrivateFields(value);
}

const hasPrivateFieldsByPrototype = new WeakMap<object, boolean>();

/** Whether it has private fields from a package's class. Users' classes report theirs. */
function hasPackagePrivateFields(instance: object): boolean {
  const prototype: object | null = Object.getPrototypeOf(instance);
  if (!prototype) return false;
  const found =
    hasPrivateFieldsByPrototype.get(prototype) ??
    (hasUnreportedPrivateFields(String(prototype.constructor)) || hasPackagePrivateFields(prototype));
  hasPrivateFieldsByPrototype.set(prototype, found);
  return found;
}

const hasUnreportedPrivateFields = (classText: string): boolean =>
  PRIVATE_FIELD_PATTERN.test(classText) && !classText.includes(STATE_REPORTER_VARIABLE);

function contentsReaderFor(value: object): ValueSnapshot<never>["read"] {
  if (Array.isArray(value)) return readArray;
  if (!isPlainData(value)) {
    if (value instanceof Map || value instanceof Set) return readCollection;
    if (isBytes(value)) return readBytesHash;
    if (value instanceof Date) return readDate;
    if (value instanceof RegExp) return readRegExpLastIndex;
    if (isUrl(value)) return readUrl;
  }
  const keys = Object.keys(value);
  const ownKeys = typeof value === "function" ? keys : Reflect.ownKeys(value).filter((key) => key !== "__esModule");
  const hasHiddenKeys = ownKeys.length > keys.length;
  return hasHiddenKeys || keys.some((key) => isGetter(value, key)) ? readDataProperties : readProperties;
}

/** Its prototype, if that has enumerable properties, as after `Cart.prototype.items = []` or `Object.create(defaults)`. */
function prototypesHoldingData(instance: object): object[] {
  const prototype: object = Object.getPrototypeOf(instance);
  return Object.keys(prototype).some((key) =>
    isNonFunctionObject(Object.getOwnPropertyDescriptor(prototype, key)?.value),
  )
    ? [prototype]
    : [];
}

const isNonFunctionObject = (value: unknown): boolean => typeof value === "object" && value !== null;

const isBytes = (value: unknown): value is ArrayBufferView | ArrayBufferLike =>
  ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value);

const isGetter = (owner: object, key: string): boolean =>
  Object.getOwnPropertyDescriptor(owner, key)?.get !== undefined;

const readArray = (array: unknown[]): unknown[] => array;
const readCollection = (collection: Set<unknown>): unknown[] => [
  ...collection.keys(),
  ...collection.values(),
  ...Object.values(collection),
];
const readBytesHash = (bytes: Uint8Array | ArrayBuffer): unknown[] => [
  hash("sha1", ArrayBuffer.isView(bytes) ? bytes : new Uint8Array(bytes)),
];
const readDate = (date: Date): unknown[] => [date.getTime()];
const readRegExpLastIndex = ({ lastIndex }: RegExp): unknown[] => [lastIndex];
const readUrl = (url: URL): unknown[] => [String(url)];

function readProperties(object: Record<string, unknown>): unknown[] {
  const contents: unknown[] = [];
  for (const key of Object.keys(object)) contents.push(key, object[key]);
  return contents;
}

/** Includes symbols and keys that are not enumerable. Calls no getter, which could have effects. */
const readDataProperties = (object: object): unknown[] =>
  Reflect.ownKeys(object).flatMap((key) => [key, Object.getOwnPropertyDescriptor(object, key)?.value]);

function readVariable(getter: () => unknown): unknown[] {
  try {
    return [getter()];
  } catch {
    // Its declaration was never reached, or it is only a type.
    return [];
  }
}
