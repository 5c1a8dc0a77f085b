/** Calls between two processes. Arguments and results are plain data. */
import { errorMessageOf, InputError } from "../../engine/input/errors.ts";
import { currentSecrets } from "../../engine/input/secrets.ts";

/** An object's methods, as another process sees them. */
export type RemoteMethods<Methods> = {
  [Name in keyof Methods]: Methods[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

export interface RpcRequest {
  method: string;
  args: unknown[];
}

export interface RpcResponse {
  value?: unknown;
  error?: { message: string; stack?: string; input: boolean };
}

/** Makes the methods whose calls `send` carries. */
export function rpcProxy<Methods>(send: (request: RpcRequest) => Promise<RpcResponse>): RemoteMethods<Methods> {
  const call = async (request: RpcRequest): Promise<unknown> => {
    const { value, error } = await send(request);
    if (!error) return value;
    throw error.input ? new InputError(error.message) : Object.assign(new Error(error.message), { stack: error.stack });
  };
  // With a `then`, it would be taken for a promise.
  const get = (_: object, method: string): unknown =>
    method === "then" ? undefined : (...args: unknown[]) => call({ method, args });
  return new Proxy({}, { get }) as RemoteMethods<Methods>;
}

export async function handleRpcRequest(methods: object, { method, args }: RpcRequest): Promise<RpcResponse> {
  try {
    return { value: await Reflect.apply(Reflect.get(methods, method), methods, args) };
  } catch (error) {
    const details = {
      message: errorMessageOf(error),
      stack: (error as Error)?.stack,
      input: error instanceof InputError,
    };
    return { error: currentSecrets().blank(details) };
  }
}

export type RpcMessage = { id: number } & (RpcRequest | RpcResponse);

/** One end of a channel over which both sides can call. */
export class RpcChannel<Theirs> {
  readonly other: RemoteMethods<Theirs>;
  readonly #post: (message: RpcMessage) => void;
  readonly #waiting = new Map<number, (reply: RpcResponse) => void>();
  #lastId = 0;

  constructor(post: (message: RpcMessage) => void) {
    this.#post = post;
    this.other = rpcProxy(
      (request) =>
        new Promise((resolve) => {
          this.#waiting.set(++this.#lastId, resolve);
          post({ id: this.#lastId, ...request });
        }),
    );
  }

  async receive(message: RpcMessage, own: object): Promise<void> {
    const { id } = message;
    if ("method" in message) return this.#post({ id, ...(await handleRpcRequest(own, message)) });
    this.#waiting.get(id)?.(message);
    this.#waiting.delete(id);
  }
}
