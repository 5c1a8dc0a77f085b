/** Writes the HTTP response to one request for a model's answer. */
import type { ApiAnswer, ApiUrlAndBody, ProviderApi, StreamWriter } from "../../formats/api.ts";
import { ConnectionFailedError, CutStreamError, ProviderError, type WireResponse } from "../../host/wire.ts";
import { errorMessageOf } from "../../input/errors.ts";
import { textResponse } from "./text-response.ts";

type ResponseHead = Pick<WireResponse, "status" | "headers">;

const JSON_HEADERS = { "content-type": "application/json" };
const encoder = new TextEncoder();

export const errorResponse = (api: ProviderApi, status: number, message: string): Response =>
  Response.json(api.writeError(status, message), { status });

/** A fault gives its status in its message, as in "429 Too Many Requests". */
function statusOfFault(message: string): number {
  const stated = /^(?:HTTP )?([45]\d\d)\b/.exec(message)?.[1];
  return Number(stated ?? (/rate.?limit|too many requests/i.test(message) ? 429 : 500));
}

export class ModelResponseWriter {
  /** Resolves when the first byte of the body is ready. */
  readonly response: Promise<Response>;
  readonly #api: ProviderApi;
  readonly #call: ApiUrlAndBody;
  readonly #writer: (StreamWriter & { contentType: string }) | undefined;
  readonly #onCancel: () => void;
  #resolve!: (response: Response) => void;
  #body: ReadableStreamDefaultController<Uint8Array> | undefined;
  #sentLength = 0;

  /** `streamId` is set if the app asked for a stream. `onCancel` is called if the app stops reading it. */
  constructor(api: ProviderApi, call: ApiUrlAndBody, streamId: string | undefined, onCancel: () => void) {
    this.#api = api;
    this.#call = call;
    this.#writer = streamId === undefined ? undefined : api.writeStream(streamId, call);
    this.#onCancel = onCancel;
    this.response = new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  readonly sendText = (delta: string): void => this.sendChunk(this.#writer?.text(delta) ?? "", this.#head);

  readonly sendChunk = (text: string, head: ResponseHead): void => {
    if (!this.#body) {
      const start = (controller: ReadableStreamDefaultController<Uint8Array>): void => {
        this.#body = controller;
      };
      this.#resolve(new Response(new ReadableStream({ start, cancel: this.#onCancel }), head));
    }
    this.#sentLength += text.length;
    if (text !== "") this.#body?.enqueue(encoder.encode(text));
  };

  finish(answer: ApiAnswer): void {
    this.#end(this.#writer?.end(answer) ?? JSON.stringify(this.#api.writeAnswer(answer, this.#call)), this.#head);
  }

  /** Ends with a provider's own response. */
  forward({ body, status, headers }: WireResponse): void {
    this.#end(body.slice(this.#sentLength), { status, headers });
  }

  fail(error: unknown): void {
    if (error instanceof ProviderError) this.forward(error.response);
    else if (error instanceof ConnectionFailedError) this.#resolve(Response.error());
    else if (error instanceof CutStreamError || this.#body) {
      if (!this.#body) this.sendText("");
      // This is what `fetch` throws when a connection closes in the middle of a body.
      this.#body?.error(new TypeError("terminated", { cause: error }));
    } else this.#resolve(errorResponse(this.#api, statusOfFault(errorMessageOf(error)), errorMessageOf(error)));
  }

  get #head(): ResponseHead {
    return { status: 200, headers: this.#writer ? { "content-type": this.#writer.contentType } : JSON_HEADERS };
  }

  #end(text: string, head: ResponseHead): void {
    if (this.#body) {
      this.sendChunk(text, head);
      this.#body.close();
    } else {
      const length = String(Buffer.byteLength(text));
      const headers = { "content-type": "text/plain;charset=UTF-8", ...head.headers, "content-length": length };
      this.#resolve(textResponse(text, { status: head.status, headers }));
    }
  }
}
