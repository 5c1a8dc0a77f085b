import { fileUrlToPathIfUrl } from "./file-url.ts";

const MAX_FRAMES = 20;

type Callee = (...args: never[]) => unknown;

/** The frames of the code that called `callee`, the innermost first. */
export function captureCallSites(callee: Callee, maxFrames: number): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, {
    prepareStackTrace: (_: Error, sites: NodeJS.CallSite[]) => sites,
    stackTraceLimit: maxFrames,
  });
  const holder: { stack: NodeJS.CallSite[] } = { stack: [] };
  Error.captureStackTrace(holder, callee);
  // V8 may call `prepareStackTrace` only when `stack` is first read.
  const sites = holder.stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return sites;
}

/** The files of the code that called `callee`, the innermost first. */
export const filesOnCallStack = (callee: Callee): string[] =>
  captureCallSites(callee, MAX_FRAMES)
    .flatMap((site) => site.getFileName() ?? [])
    .map(fileUrlToPathIfUrl);
