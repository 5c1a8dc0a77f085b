/** Reads what Node offers no other API for, through an inspector session in this thread, which answers synchronously. */
import type { Runtime, Session } from "node:inspector";
import { createRequire } from "node:module";
import { fileUrlToPathIfUrl } from "../input/file-url.ts";

const require = createRequire(import.meta.url);

function withInspectorSession<T>(use: (session: Session) => T): T | undefined {
  if (!process.features.inspector) return undefined;
  const session: Session = new (require("node:inspector").Session)();
  session.connect();
  try {
    return use(session);
  } finally {
    session.disconnect();
  }
}

/** The path of every module loaded so far, ES modules included. Some appear twice. */
export function loadedModulePaths(): string[] {
  // The inspector leaves out a CommonJS module whose code has been garbage collected.
  const urls = Object.keys(require.cache);
  withInspectorSession((session) => {
    session.on("Debugger.scriptParsed", ({ params }) => urls.push(params.url));
    session.post("Debugger.enable");
  });
  return urls.map(fileUrlToPathIfUrl);
}

const INSPECTED_VALUE_GLOBAL_NAME = "offbookInspectedValue";

/** The object in the variable `name` that `closure` captured, if there is one. */
export function readClosureVariable(closure: unknown, name: string): object | undefined {
  return withInspectorSession((session) => {
    const post = <Result>(method: string, params: object): Result | undefined => {
      let answer: object | undefined;
      session.post(method, params, (_error, result) => {
        answer = result;
      });
      return answer as Result | undefined;
    };
    const propertiesOf = (remote: Runtime.RemoteObject | undefined): Runtime.InternalPropertyDescriptor[] => {
      const objectId = remote?.objectId;
      const found = post<Runtime.GetPropertiesReturnType>("Runtime.getProperties", { objectId, ownProperties: true });
      return [...(found?.result ?? []), ...(found?.internalProperties ?? [])];
    };
    Reflect.set(globalThis, INSPECTED_VALUE_GLOBAL_NAME, closure);
    const remote = post<Runtime.EvaluateReturnType>("Runtime.evaluate", {
      expression: INSPECTED_VALUE_GLOBAL_NAME,
    })?.result;
    Reflect.deleteProperty(globalThis, INSPECTED_VALUE_GLOBAL_NAME);
    const [innermost] = propertiesOf(propertiesOf(remote).find((property) => property.name === "[[Scopes]]")?.value);
    const objectId = propertiesOf(innermost?.value).find((variable) => variable.name === name)?.value?.objectId;
    post("Runtime.callFunctionOn", {
      objectId,
      functionDeclaration: `function () { globalThis.${INSPECTED_VALUE_GLOBAL_NAME} = this; }`,
    });
    const captured: object | undefined = Reflect.get(globalThis, INSPECTED_VALUE_GLOBAL_NAME);
    Reflect.deleteProperty(globalThis, INSPECTED_VALUE_GLOBAL_NAME);
    return captured;
  });
}
