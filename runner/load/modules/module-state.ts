/** What a module's variables hold just after it has loaded, to tell later whether anything has changed them. */
import { hash } from "node:crypto";
import { types } from "node:util";
import { REPORTER } from "./expose-state.ts";

/** So many values, those nearest to the module's variables, are compared after every run. The rest are its large data. */
const SMALL_STATE_VALUES = 1000;
const BYTES_PER_VALUE = 64;
const PRIVATE_FIELD = /\bthis\.#\w/;

/** Objects that are compared as part of some module's state already, or that hold none. */
const accountedFor = new WeakSet<object>([globalThis, process, console]);

export const ignoreState = (value: object): unknown => accountedFor.add(value);

export const isObject = (value: unknown): value is object => Object(value) === value;

/** One object or variable, with what it held. */
interface Cell<Source = unknown> {
  source: Source;
  read(source: Source): readonly unknown[];
  contents: readonly unknown[];
}

export class ModuleState {
  /** The class of an object in it whose contents cannot be read, such as a promise or a package's with private fields. */
  opaque: string | undefined;
  readonly #small: Cell[] = [];
  readonly #large: Cell[] = [];

  constructor(exports: unknown, getters: readonly (() => unknown)[] = []) {
    const queue: unknown[] = [exports];
    let size = 0;
    const keep = (source: unknown, read: Cell<never>["read"]): void => {
      const contents = [...read(source as never)];
      const cellSize = contents.length + (isBytes(source) ? source.byteLength / BYTES_PER_VALUE : 0);
      const isSmall = size + cellSize <= SMALL_STATE_VALUES;
      if (isSmall) size += cellSize || 1;
      (isSmall ? this.#small : this.#large).push({ source, read, contents } as Cell);
      for (const value of contents) if (isObject(value)) queue.push(value);
    };
    for (const getter of getters) keep(getter, readVariable);
    for (const value of queue) {
      if (!isObject(value) || accountedFor.has(value)) continue;
      if (isOpaque(value)) {
        this.opaque = types.isProxy(value) ? "Proxy" : value.constructor?.name || "generator";
        return;
      }
      accountedFor.add(value);
      if (isSchema(value)) continue;
      keep(value, readerOf(value));
      if (!isPlainData(value)) queue.push(...inheritedDataOf(value));
    }
  }

  get smallStateChanged(): boolean {
    return this.#small.some(hasChanged);
  }

  get largeDataChanged(): boolean {
    return this.#large.some(hasChanged);
  }
}

function hasChanged({ source, read, contents }: Cell): boolean {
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
export const isSchema = (value: object): boolean => "~standard" in value;

/** Classes with private fields whose text is all that they hold. */
const isUrl = (value: object): boolean => value instanceof URL || value instanceof URLSearchParams;

function isOpaque(value: object): boolean {
  if (types.isProxy(value)) return true;
  if (isPlainData(value) || typeof value === "function" || isUrl(value)) return false;
  if (value instanceof Promise || value instanceof WeakMap || value instanceof WeakSet) return true;
  return "next" in value && (Symbol.iterator in value || Symbol.asyncIterator in value) ? true : hasHiddenFields(value);
}

const classHasHiddenFields = new WeakMap<object, boolean>();

/** Whether it has private fields from a package's class. Users' classes report theirs. */
function hasHiddenFields(instance: object): boolean {
  const prototype: object | null = Object.getPrototypeOf(instance);
  if (!prototype) return false;
  const found =
    classHasHiddenFields.get(prototype) ?? (hidesFields(String(prototype.constructor)) || hasHiddenFields(prototype));
  classHasHiddenFields.set(prototype, found);
  return found;
}

const hidesFields = (classText: string): boolean => PRIVATE_FIELD.test(classText) && !classText.includes(REPORTER);

function readerOf(value: object): Cell<never>["read"] {
  if (Array.isArray(value)) return readArray;
  if (!isPlainData(value)) {
    if (value instanceof Map || value instanceof Set) return readCollection;
    if (isBytes(value)) return readBytes;
    if (value instanceof Date) return readDate;
    if (value instanceof RegExp) return readRegExp;
    if (isUrl(value)) return readUrl;
  }
  const keys = Object.keys(value);
  const hasHiddenKeys = typeof value !== "function" && Reflect.ownKeys(value).length > keys.length;
  return hasHiddenKeys || keys.some((key) => isGetter(value, key)) ? readDataProperties : readProperties;
}

/** Its prototype, if that has enumerable properties, as after `Cart.prototype.items = []` or `Object.create(defaults)`. */
function inheritedDataOf(instance: object): object[] {
  const prototype: object = Object.getPrototypeOf(instance);
  return Object.keys(prototype).some((key) => isData(Object.getOwnPropertyDescriptor(prototype, key)?.value))
    ? [prototype]
    : [];
}

const isData = (value: unknown): boolean => typeof value === "object" && value !== null;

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
const readBytes = (bytes: Uint8Array | ArrayBuffer): unknown[] => [
  hash("sha1", ArrayBuffer.isView(bytes) ? bytes : new Uint8Array(bytes)),
];
const readDate = (date: Date): unknown[] => [date.getTime()];
const readRegExp = ({ lastIndex }: RegExp): unknown[] => [lastIndex];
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
