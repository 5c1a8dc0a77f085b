/** Gives a `Response` to a handler of undici's, in either of its two interfaces. */

interface RequestController {
  aborted: boolean;
  paused: boolean;
  reason: unknown;
  rawHeaders?: Buffer[];
  abort(reason: unknown): void;
  pause(): void;
  resume(): void;
}

export interface UndiciHandler {
  /** Up to undici 7. */
  onConnect?(abort: (reason: unknown) => void): void;
  onResponseStarted?(): void;
  onHeaders?(status: number, headers: Buffer[], resume: () => void, statusText: string): void;
  onData?(chunk: Buffer): void;
  onComplete?(trailers: Buffer[]): void;
  onError?(error: unknown): void;
  /** From undici 7. */
  onRequestStart?(controller: RequestController, context: object): void;
  onResponseStart?(controller: RequestController, status: number, headers: object, statusText: string): void;
  onResponseData?(controller: RequestController, chunk: Buffer): void;
  onResponseEnd?(controller: RequestController, trailers: object): void;
  onResponseError?(controller: RequestController, error: unknown): void;
}

/** If `respond` gives nothing, it has passed the handler on to a real dispatcher. */
export async function deliverResponse(
  handler: UndiciHandler,
  respond: (signal: AbortSignal) => Promise<Response | undefined>,
): Promise<void> {
  const aborter = new AbortController();
  const { signal } = aborter;
  const hasController = handler.onRequestStart !== undefined;
  let isFinished = false;
  const fail = (reason: unknown = new DOMException("The operation was aborted.", "AbortError")): void => {
    if (isFinished) return;
    isFinished = true;
    Object.assign(controller, { aborted: true, reason });
    aborter.abort(reason);
    if (hasController) handler.onResponseError?.(controller, reason);
    else handler.onError?.(reason);
  };
  // The body is in memory, so there is no need for backpressure.
  const ignore = (): void => {};
  const controller: RequestController = {
    aborted: false,
    paused: false,
    reason: null,
    abort: fail,
    pause: ignore,
    resume: ignore,
  };
  try {
    if (hasController) handler.onRequestStart?.(controller, {});
    else handler.onConnect?.(fail);
    const response = isFinished ? undefined : await respond(signal);
    if (!response || isFinished) {
      isFinished = true;
      return;
    }
    const { status, statusText, headers, body } = response;
    controller.rawHeaders = [...headers].flat().map((text) => Buffer.from(text, "latin1"));
    handler.onResponseStarted?.();
    const cookies = headers.has("set-cookie") && { "set-cookie": headers.getSetCookie() };
    if (hasController)
      handler.onResponseStart?.(controller, status, { ...Object.fromEntries(headers), ...cookies }, statusText);
    else handler.onHeaders?.(status, controller.rawHeaders, ignore, statusText);
    const write = (chunk: Uint8Array): void =>
      hasController
        ? void handler.onResponseData?.(controller, Buffer.from(chunk))
        : void handler.onData?.(Buffer.from(chunk));
    await body?.pipeTo(new WritableStream({ write }), { signal });
    if (isFinished) return;
    isFinished = true;
    if (hasController) handler.onResponseEnd?.(controller, {});
    else handler.onComplete?.([]);
  } catch (error) {
    fail(error);
  }
}
