/** Objects whose keys do not show what they hold, such as a URL, a date, an error, or one with only private fields. */

export function isOpaque(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  // By depth, since `Object.prototype` differs between realms.
  if (prototype === null || Object.getPrototypeOf(prototype) === null) return false;
  if (Array.isArray(value) || value instanceof Map || value instanceof Set) return false;
  return value instanceof Error || value instanceof URL || ArrayBuffer.isView(value) || Object.keys(value).length === 0;
}

/** Its class and its contents as plain data. Any other object is returned as it is. */
export function opaqueObjectAsData(value: object): object {
  if (!isOpaque(value)) return value;
  return { [value instanceof Date ? "Date" : value.constructor?.name]: opaqueObjectContents(value) };
}

const identitySymbolsByObject = new WeakMap<object, symbol>();
let identitySymbolCount = 0;

function opaqueObjectContents(value: object): unknown {
  if (value instanceof Error) return { ...value, name: value.name, message: value.message, ...errorCauseField(value) };
  if (value instanceof ArrayBuffer) return [...new Uint8Array(value)];
  if ("toJSON" in value && typeof value.toJSON === "function") return value.toJSON();
  // Reading an iterator would use it up.
  if (Symbol.iterator in value && !("next" in value)) return [...(value as Iterable<unknown>)];
  // Nothing of it can be read, so it equals only itself.
  if (!identitySymbolsByObject.has(value)) identitySymbolsByObject.set(value, Symbol(++identitySymbolCount));
  return identitySymbolsByObject.get(value);
}

const errorCauseField = ({ cause }: Error): object => (cause === undefined ? {} : { cause });
