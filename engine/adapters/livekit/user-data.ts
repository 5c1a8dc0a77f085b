/**
 * A run's state is the session's `userData`, so that `expect.state` and checks see what the tools did. `initial`
 * supplies the fields that the scenario's `state` does not.
 */
export function stateAsUserData(state: unknown, initial: unknown): unknown {
  if (initial === undefined) return state;
  const fields: object = typeof initial === "function" ? initial() : deepCopyFields(initial as object);
  if (isPlainObject(state)) Object.setPrototypeOf(state, Object.getPrototypeOf(fields));
  return Object.assign(state as object, { ...fields, ...(state as object) });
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
