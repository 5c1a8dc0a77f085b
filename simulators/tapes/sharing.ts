/** Within a trial, a request that another variant has made gets that variant's answer. */
import type { ModelInvocation } from "../../engine/host/middleware.ts";
import { currentSecrets } from "../../engine/input/secrets.ts";
import type { RunKey } from "../../engine/scenario/run-scope.ts";
import type { Scenario } from "../../engine/scenario/scenario.ts";
import { randomStream } from "../../engine/world/random.ts";
import { realSleep } from "../../engine/world/real.ts";
import { isTransientFailure } from "../live/app-provider.ts";
import { type LiveCallCoordinator, permitHolderId } from "../live/coordinator.ts";
import type { AppModelSettings } from "../live/options.ts";
import type { CallEntry, TapedResponse, TapeEntry } from "./format.ts";
import type { TapeMode } from "./modes.ts";
import { contentHashId } from "./request-hasher.ts";

/** A call's id leaves all this out, and two variants that differ in it must not share an answer. */
export interface RequestDestination extends Pick<AppModelSettings, "like" | "free"> {
  /** Unknown for a model object of the AI SDK. */
  address: { url: URL; headers: Iterable<[string, string]> } | undefined;
  invocation?: ModelInvocation;
}

export interface SharingOptions {
  key: RunKey;
  /** With its variant's overrides in place. */
  scenario: Pick<Scenario, "variants" | "model" | "models">;
  mode: TapeMode;
  coordinator: LiveCallCoordinator;
  /** The lines of the tapes of that variant's run in this trial. */
  readTapesOf(variant: string): Promise<TapeEntry[]>;
}

/** Clients give each attempt its own. */
const PER_REQUEST_HEADER_PATTERN = /trace|request-id|idempotency|retry|baggage/i;

/**
 * Variants that ran as one send their first different requests together. In a fixed order the later one would always
 * queue behind the other, or find its prefix cached, and a comparison would take that for a difference.
 */
const MAX_REORDERING_PAUSE_MS = 30;

export class VariantSharing {
  readonly #options: SharingOptions;
  #recorded: Promise<Map<string, TapedResponse>> | undefined;

  constructor(options: SharingOptions) {
    this.#options = options;
  }

  /** `send` is called unless another variant has the answer, or is waiting for it. */
  async answer(
    id: string,
    to: RequestDestination | undefined,
    send: () => Promise<TapedResponse>,
  ): Promise<Pick<CallEntry, "response" | "destination">> {
    const destination = to && this.#hashOf(to);
    const isShared = destination !== undefined && Object.keys(this.#options.scenario.variants ?? {}).length > 1;
    return { destination, response: await (isShared ? this.#reuseOrSend(id, destination, send) : send()) };
  }

  async #reuseOrSend(id: string, destination: string, send: () => Promise<TapedResponse>): Promise<TapedResponse> {
    const { key, mode, coordinator } = this.#options;
    if (mode === "record") this.#recorded ??= this.#readOtherVariants();
    const claim = {
      key: contentHashId([key.scenario, key.trial, key.seed, mode, id, destination]),
      variant: key.variant,
      holder: permitHolderId(process.pid),
    };
    const recorded = (await this.#recorded)?.get(`${id} ${destination}`);
    if (recorded) return coordinator.countReuse().then(() => recorded);
    const shared = await coordinator.claimAnswer(claim);
    if (shared) return shared;
    let response: TapedResponse | undefined;
    try {
      await realSleep(MAX_REORDERING_PAUSE_MS * randomStream(claim.key)());
      response = await send();
      return response;
    } finally {
      await coordinator.settleAnswer(claim, response && !isTransientFailure(response) ? response : null);
    }
  }

  #hashOf({ address, invocation, like, free }: RequestDestination): string {
    if (!address) return contentHashId([this.#variantThatSupplies(invocation as ModelInvocation), like, free]);
    const { url, headers } = address;
    const sent = [...headers].filter(([name]) => !PER_REQUEST_HEADER_PATTERN.test(name));
    return contentHashId(currentSecrets().blank([url.href, sent, like, free]));
  }

  /** The first variant that overrides the model of `invocation` as this one does. Null for the scenario's own model. */
  #variantThatSupplies({ by, request, model: asked }: ModelInvocation): string | null {
    const { scenario, key } = this.#options;
    const { variants = {} } = scenario;
    const isScenarios = by === "agent" && (asked === scenario.model || asked === scenario.models?.[request.agent]);
    const overridesOf = (variant: string): unknown[] => {
      const { model, models, caller, check, always, scores, agent, agents, harness, state, tools } =
        variants[variant] ?? {};
      if (by === "caller") return [caller];
      if (by === "judge") return [check, always, scores];
      if (isScenarios) return [model, models?.[request.agent]];
      // An agent's own model, or one that another model wraps, may come from any of these.
      return [model, models, caller, check, always, scores, agent, agents, harness, state, tools];
    };
    const own = overridesOf(key.variant);
    if (own.every((value) => value === undefined)) return null;
    return Object.keys(variants).find((name) => overridesOf(name).every((value, at) => value === own[at])) as string;
  }

  /** Where the variants' tapes disagree, the earliest variant's answer counts. */
  async #readOtherVariants(): Promise<Map<string, TapedResponse>> {
    const { scenario, key, readTapesOf } = this.#options;
    const others = Object.keys(scenario.variants ?? {}).filter((name) => name !== key.variant);
    const lines = (await Promise.all(others.reverse().map(readTapesOf))).flat();
    return new Map(
      lines.flatMap((line) => ("request" in line ? [[`${line.id} ${line.destination}`, line.response]] : [])),
    );
  }
}
