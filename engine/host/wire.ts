/** A model call that an app makes over HTTP, in its provider's own form. */
import type { ApiAnswer, ApiRequest, ApiUrlAndBody, ProviderApi } from "../formats/api.ts";

export interface WireRequest {
  readonly api: ProviderApi;
  /** As the app sent it, but for what a variant replaces. */
  readonly call: ApiUrlAndBody;
  readonly request: ApiRequest;
  /** The app's own, credentials included. They are never stored. */
  readonly headers: Headers;
  /** The body to send: the app's own bytes, unless a variant has changed it. */
  readonly body: string;
  /** Takes the start of a provider's own body, piece by piece, ahead of the response. */
  onChunk(text: string, head: Pick<WireResponse, "status" | "headers">): void;
}

/** A provider's own answer, which the app is given as it is. */
export interface WireResponse {
  status: number;
  headers: Record<string, string>;
  /** All of it, what `onChunk` was given included. */
  body: string;
  /** What a later request gives as its `previousResponseId`. */
  id?: string;
  /** The provider's ids for the response's `calls`. */
  callIds?: readonly string[];
  itemsById?: ApiAnswer["itemsById"];
}

/** A model's stream broke off after it had begun. */
export class CutStreamError extends Error {}

/** A provider's refusal, which the app is given as it is. */
export class ProviderError extends Error {
  readonly response: WireResponse;

  constructor(message: string, response: WireResponse) {
    super(message);
    this.response = response;
  }
}

/** No response came from the provider. */
export class ConnectionFailedError extends Error {}
