import { isObject } from "./module-state.ts";

/** What `import * as` gives. */
export type ModuleNamespace = Record<string, unknown>;

const namespacesByExports = new WeakMap<object, ModuleNamespace>();

/**
 * What importing a CommonJS module gives. Its default is `module.exports`, as in Node. Only between two files that
 * are both compiled to CommonJS is it `exports.default`, as with `esModuleInterop`.
 */
export function commonJsNamespace(exports: unknown, importer?: { isCommonJs: boolean }): ModuleNamespace {
  if (!isObject(exports)) return { default: exports };
  if ("__esModule" in exports && importer?.isCommonJs !== false) return exports as ModuleNamespace;
  const namespace = namespacesByExports.get(exports) ?? { __proto__: exports, ...exports, default: exports };
  namespacesByExports.set(exports, namespace);
  return namespace;
}
