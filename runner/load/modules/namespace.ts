import { isObject } from "./module-state.ts";

/** What `import * as` gives. */
export type Namespace = Record<string, unknown>;

const namespaces = new WeakMap<object, Namespace>();

/**
 * What importing a CommonJS module gives. Its default is `module.exports`, as in Node. Only between two files that
 * are both compiled to CommonJS is it `exports.default`, as with `esModuleInterop`.
 */
export function commonJsNamespace(exports: unknown, importer?: { isCommonJs: boolean }): Namespace {
  if (!isObject(exports)) return { default: exports };
  if ("__esModule" in exports && importer?.isCommonJs !== false) return exports as Namespace;
  const namespace = namespaces.get(exports) ?? { __proto__: exports, ...exports, default: exports };
  namespaces.set(exports, namespace);
  return namespace;
}
