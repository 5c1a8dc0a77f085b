import { fileUrlToPathIfUrl } from "./file-url.ts";

const MAX_FRAMES = 20;

/** The files of the code that called `callee`, the innermost first. */
export function filesOnCallStack(callee: (...args: never[]) => unknown): string[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, {
    prepareStackTrace: (_: Error, sites: NodeJS.CallSite[]) => sites,
    stackTraceLimit: MAX_FRAMES,
  });
  const holder: { stack: NodeJS.CallSite[] } = { stack: [] };
  Error.captureStackTrace(holder, callee);
  const files = holder.stack.flatMap((site) => site.getFileName() ?? []);
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return files.map(fileUrlToPathIfUrl);
}
