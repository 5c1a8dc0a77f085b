/**
 * Serves the live models of one run, from its tape or from their providers. Either way the answer is fetched while
 * virtual time stands still, and its latency is then slept, so a replay has the very trace of its recording.
 */

import type { Middleware } from "../../engine/host/middleware.ts";
import type { ModelRequest, ModelResponse } from "../../engine/host/model.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { errorMessageOf } from "../../engine/input/errors.ts";
import { BenchError, createBenchError } from "../../engine/trace/failure.ts";
import { copyAsJson } from "../../engine/trace/json.ts";
import { runOutsideWorld, type World } from "../../engine/world/world.ts";
import { callProvider, type LiveCallLimits } from "../live/call.ts";
import type { LiveCallCoordinator } from "../live/coordinator.ts";
import { isLive } from "../live/live-model.ts";
import type { LiveModelSource } from "../live/source.ts";
import { deliverAfterLatency } from "../models/playback.ts";
import type { CallEntry, TapedRequest, TapedResponse, TapeEntry } from "./format.ts";
import { describeMiss } from "./miss.ts";
import type { TapeMode } from "./modes.ts";
import { contentHashId, RequestHasher } from "./request-hasher.ts";
import { TapeSecrets } from "./tape-secrets.ts";

export interface TapePlayerOptions {
  mode: TapeMode;
  /** The tape's path, and the command that would record what it lacks. Most runs never need either. */
  locate(): { path: string; remedy: string };
  coordinator: LiveCallCoordinator;
  limits: LiveCallLimits;
}

interface PendingRequest {
  source: LiveModelSource;
  request: ModelRequest;
  world: World;
  resolve(response: ModelResponse): void;
  /** Set for a judge, which stops the run itself once its other criteria are decided. */
  reject: ((error: BenchError) => void) | undefined;
}

export class TapePlayer implements Middleware {
  /** The ids of the calls that the run has asked for. */
  readonly used = new Set<string>();
  readonly #options: TapePlayerOptions;
  readonly #scope: Scope;
  #hasher: RequestHasher | undefined;
  #secrets: TapeSecrets | undefined;
  /** The ids of the calls whose answers have been given, or are on their way. */
  readonly #taken = new Set<string>();
  #tape: Promise<Map<string, TapeEntry>> | undefined;
  #pending: PendingRequest[] = [];

  constructor(options: TapePlayerOptions, scope: Scope) {
    this.#options = options;
    this.#scope = scope;
  }

  readonly model: Middleware["model"] = (call, next) => {
    const { model, request, by } = call;
    if (!isLive(model)) return next(call);
    return new Promise((resolve, reject) => {
      const world = this.#scope.clock as World;
      this.#pending.push({
        source: model.liveSource,
        request,
        world,
        resolve,
        reject: by === "judge" ? reject : undefined,
      });
      // The requests of one instant go out together, and one that is withdrawn within it is never paid for.
      world.whenIdle(() => void this.#serve(world));
    });
  };

  async #serve(world: World): Promise<void> {
    const scope = this.#scope;
    const wanted = this.#pending.filter((one) => one.world === world && one.request.cancellation.reason === undefined);
    this.#pending = [];
    if (wanted.length === 0) return;
    const fetchAll = (): Promise<PromiseSettledResult<Omit<CallEntry, "request">>[]> =>
      Promise.allSettled(wanted.map(({ source, request }) => this.#fetch(source, request)));
    // A call has its own timeout, and the wait for a permit has none.
    const outcomes = await world.io(() => runOutsideWorld(fetchAll), Number.POSITIVE_INFINITY);
    for (const [index, outcome] of outcomes.entries()) {
      const { request, resolve, reject } = wanted[index] as PendingRequest;
      if (outcome.status === "rejected") {
        const { reason } = outcome;
        const code = reason instanceof BenchError && reason.code !== "bench.check" ? reason.code : "bench.live-model";
        if (!reject) return scope.abort(code, errorMessageOf(reason));
        reject(createBenchError(code, errorMessageOf(reason)));
        continue;
      }
      const { latencyMs, ...response } = outcome.value.response;
      const release = (): void => void this.#taken.delete(outcome.value.id);
      void deliverAfterLatency({ response: { ...response, measured: true }, latencyMs }, request, scope, release).then(
        resolve,
      );
    }
  }

  async #fetch(source: LiveModelSource, asked: ModelRequest): Promise<Omit<CallEntry, "request">> {
    const { mode, locate, coordinator, limits } = this.#options;
    const { path, remedy } = locate();
    this.#tape ??= this.#load();
    const tape = await this.#tape;
    this.#secrets ??= new TapeSecrets();
    const secrets = this.#secrets;
    this.#hasher ??= new RequestHasher(tape, secrets);
    const request = this.#hasher.request(source, asked);
    const id = this.#take(request);
    const found = tape.get(id);
    if (found && "response" in found) return { id, response: secrets.restoreResponse(found.response) };
    if (mode === "replay") {
      const lines = new Map(secrets.blank([...tape, ...this.#hasher.lines]));
      const unused = [...tape.values()].filter(
        (line): line is CallEntry => "request" in line && !this.used.has(line.id),
      );
      throw createBenchError("bench.tape-miss", describeMiss({ request, lines, unused, path, remedy }));
    }
    // As JSON would carry it, so that the run sees now exactly what a replay will.
    const answer = copyAsJson(await callProvider(source, asked, coordinator, limits)) as unknown as TapedResponse;
    const response = secrets.blankResponse(answer);
    const lines = [...this.#unwritten(request, tape), { id, request, response }];
    for (const line of lines) tape.set(line.id, line);
    if (mode !== "live") await coordinator.keep(path, lines);
    return { id, response: secrets.restoreResponse(response) };
  }

  async #load(): Promise<Map<string, TapeEntry>> {
    const { mode, locate, coordinator } = this.#options;
    // Read even when rerecording, so that a corrupt tape fails before any provider is called.
    const lines = mode === "live" ? [] : await coordinator.readTape(locate().path);
    return new Map(mode === "rerecord" ? [] : lines.map((line) => [line.id, line]));
  }

  /** The same request made twice in a run is two samples. The agent's name is not sent, so it is no part of the id. */
  #take({ agent: _, ...sent }: TapedRequest): string {
    let id = contentHashId(sent);
    while (this.#taken.has(id)) id = contentHashId(id);
    this.#taken.add(id);
    this.used.add(id);
    return id;
  }

  /** The lines that `request` refers to and the tape lacks, each after those that it refers to. */
  #unwritten({ instructions, tools, messages }: TapedRequest, tape: Map<string, TapeEntry>): TapeEntry[] {
    const missing = (id: string | undefined): TapeEntry | undefined =>
      id === undefined || tape.has(id) ? undefined : this.#hasher?.lines.get(id);
    const lines: (TapeEntry | undefined)[] = [];
    for (let line = missing(messages); line && "message" in line; line = missing(line.after)) lines.push(line);
    lines.push(missing(tools), missing(instructions));
    return lines.reverse().filter((line) => line !== undefined);
  }
}
