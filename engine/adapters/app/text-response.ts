/** Making and reading a body's stream takes longer than the rest of a scripted answer, and most clients only call `json()`. */

const DELEGATED_METHODS = ["arrayBuffer", "blob", "bytes", "clone", "formData"];
const BYTE_ORDER_MARK_PATTERN = /^\uFEFF/;

let TextResponse: ReturnType<typeof defineTextResponse> | undefined;

/** Behaves as `new Response(text, init)`, but makes its stream only if something needs it. */
export function textResponse(text: string, init: ResponseInit): Response {
  // The first mention of `Response` loads Node's `fetch`, which most runs never need.
  TextResponse ??= defineTextResponse();
  return new TextResponse(text, init);
}

function defineTextResponse(): new (text: string, init: ResponseInit) => Response {
  return class Lazy extends Response {
    readonly #text: string;
    #isRead = false;
    #streamed: Response | undefined;

    constructor(text: string, init: ResponseInit) {
      super(null, init);
      this.#text = text;
    }

    #withStream(): Response {
      if (this.#streamed) return this.#streamed;
      this.#streamed = new Response(this.#text, this);
      if (this.#isRead) void this.#streamed.text();
      return this.#streamed;
    }

    async #read(method: "text" | "json"): Promise<unknown> {
      if (this.#streamed || this.#isRead) return this.#withStream()[method]();
      this.#isRead = true;
      const text = this.#text.replace(BYTE_ORDER_MARK_PATTERN, "");
      return method === "json" ? JSON.parse(text) : text;
    }

    // The types declare these members as fields, which a subclass may not override with methods.
    static {
      const define = (name: string, descriptor: PropertyDescriptor & ThisType<Lazy>): void => {
        const inherited = Object.getOwnPropertyDescriptor(Response.prototype, name);
        if (inherited) Object.defineProperty(Lazy.prototype, name, { ...inherited, ...descriptor });
      };
      for (const name of ["body", "bodyUsed"] as const)
        define(name, {
          get() {
            return this.#withStream()[name];
          },
        });
      for (const name of ["text", "json"] as const)
        define(name, {
          value() {
            return this.#read(name);
          },
        });
      for (const name of DELEGATED_METHODS)
        define(name, {
          value() {
            return Reflect.get(Response.prototype, name).call(this.#withStream());
          },
        });
      define("constructor", {});
    }
  };
}
