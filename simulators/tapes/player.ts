/**
 * Serves the provider calls of one run, from its tape or from the providers. Either way the answer is fetched while
 * virtual time stands still, and its latency is then slept, so a replay has the very trace of its recording.
 */

import { randomBytes } from "node:crypto";
import { setTimeout as pause } from "node:timers/promises";
import type { Middleware } from "../../engine/host/middleware.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { errorMessageOf } from "../../engine/input/errors.ts";
import { BenchError, createBenchError, createFailure, type Failure } from "../../engine/trace/failure.ts";
import { copyAsJson } from "../../engine/trace/json.ts";
import { runOutsideWorld, type World } from "../../engine/world/world.ts";
import { isTransientFailure } from "../live/app-provider.ts";
import type { LiveCallLimits } from "../live/permit.ts";
import { type CallEntry, referencesOf, type TapedRequest, type TapedResponse, type TapeEntry } from "./format.ts";
import type { TapeOrigin } from "./layout.ts";
import { describeMiss, describeRequest } from "./miss.ts";
import { type TapeableCall, tapeableModelCall } from "./model-call.ts";
import { contentHashId, RequestHasher } from "./request-hasher.ts";
import { type SharingOptions, VariantSharing } from "./sharing.ts";
import { TapeSecrets } from "./tape-secrets.ts";

export interface TapePlayerOptions extends SharingOptions {
  /** The tape's path, and the command that would record what it lacks. Most runs never need either. */
  locate(): { path: string; remedy: string; origin: TapeOrigin };
  limits: LiveCallLimits;
}

interface PendingCall {
  call: TapeableCall<unknown>;
  world: World;
  resolve(result: unknown): void;
  reject(error: unknown): void;
  /** Set for a judge, which stops the run itself once its other criteria are decided. */
  isJudge: boolean;
}

/** A provider's failure that went to the app, and not on the tape. */
interface UntapedFailure {
  message: string;
  seq: number;
  /** The virtual time at which the app was given it. */
  atMs: number;
}

const MAX_RETRY_PAUSE_MS = 300_000;

export class TapePlayer implements Middleware {
  /** The ids of the calls that the run has asked for. */
  readonly used = new Set<string>();
  readonly #options: TapePlayerOptions;
  readonly #scope: Scope;
  #location: ReturnType<TapePlayerOptions["locate"]> | undefined;
  #hasher: RequestHasher | undefined;
  #recordingId: string | undefined;
  #sharing: VariantSharing | undefined;
  #secrets: TapeSecrets | undefined;
  /** The ids of the calls whose answers have been given, or are on their way. */
  readonly #taken = new Set<string>();
  /**
   * Answers that an app stopped waiting for, by the id of the next sample. Its retry after a timeout is recorded as that
   * sample. A replay that lacks it, as when a perturbation caused the timeout, serves the withdrawn answer again.
   */
  readonly #withdrawnIds = new Map<string, string>();
  #tape: Promise<Map<string, TapeEntry>> | undefined;
  #pending: PendingCall[] = [];
  /** By the id that the answer to a retry will have. */
  readonly #untapedFailures = new Map<string, UntapedFailure>();

  constructor(options: TapePlayerOptions, scope: Scope) {
    this.#options = options;
    this.#scope = scope;
  }

  readonly model: Middleware["model"] = (invocation, next) => {
    const call = tapeableModelCall(invocation, this.#scope);
    return call ? this.play({ onMiss: invocation.onTapeMiss, ...call }, invocation.by === "judge") : next(invocation);
  };

  /** A miss, or a failure to record, ends the run. For a judge it rejects instead. */
  play<Result>(call: TapeableCall<Result>, isJudge = false): Promise<Result> {
    return new Promise((resolve, reject) => {
      const world = this.#scope.clock as World;
      this.#pending.push({ call, world, resolve, reject, isJudge });
      // The requests of one instant go out together, and one that is withdrawn within it is never paid for.
      world.whenIdle(() => void this.#serve(world));
    });
  }

  /** The first provider's failure that no retry made good. A replay would find no answer there. */
  get unrecoveredFailure(): Failure | undefined {
    const [first] = this.#untapedFailures.values();
    return first && createFailure("bench.live-model", { message: first.message, seq: first.seq });
  }

  async #serve(world: World): Promise<void> {
    const wanted = this.#pending.filter((one) => one.world === world && one.call.isWanted());
    this.#pending = [];
    if (wanted.length === 0) return;
    const fetchAll = (): Promise<PromiseSettledResult<Omit<CallEntry, "request">>[]> =>
      Promise.allSettled(wanted.map((pending) => this.#fetch(pending)));
    // A call has its own timeout, and the wait for a permit has none.
    const outcomes = await world.io(() => runOutsideWorld(fetchAll), Number.POSITIVE_INFINITY);
    for (const [index, outcome] of outcomes.entries()) {
      const { call, resolve, reject, isJudge } = wanted[index] as PendingCall;
      if (outcome.status === "rejected") {
        const { reason } = outcome;
        const code = reason instanceof BenchError && reason.code !== "bench.check" ? reason.code : "bench.live-model";
        if (code === "bench.tape-miss" && call.onMiss) resolve(call.onMiss());
        else if (isJudge) reject(createBenchError(code, errorMessageOf(reason)));
        else return this.#scope.abort(code, errorMessageOf(reason));
        continue;
      }
      const { id, response } = outcome.value;
      const isTaped = !isTransientFailure(response);
      // The app's retry is then recorded in its place.
      if (!isTaped) this.#taken.delete(id);
      const unused = (): void => {
        if (!call.isFromApp) this.#taken.delete(id);
        else if (isTaped) this.#withdrawnIds.set(contentHashId(id), id);
      };
      call.deliver(response, unused).then(resolve, reject);
    }
  }

  async #fetch({ call, isJudge }: PendingCall): Promise<Omit<CallEntry, "request">> {
    const { mode, locate, coordinator, limits } = this.#options;
    this.#location ??= locate();
    const { path, remedy, origin } = this.#location;
    this.#tape ??= this.#load(path);
    const tape = await this.#tape;
    this.#secrets ??= new TapeSecrets();
    const secrets = this.#secrets;
    this.#hasher ??= new RequestHasher(tape, secrets);
    const keys = call.keys(this.#hasher);
    const [request] = keys;
    const id = this.#take(keys, tape);
    const found = tape.get(id);
    if (found && "response" in found) return { id, response: secrets.restoreResponse(found.response) };
    if (mode === "replay") {
      const lines = new Map(secrets.blank([...tape, ...this.#hasher.lines]));
      const unused = [...tape.values()].filter(
        (line): line is CallEntry => "request" in line && !this.used.has(line.id),
      );
      throw createBenchError("bench.tape-miss", describeMiss({ request, lines, unused, path, remedy }));
    }
    const { clock, trace } = this.#scope;
    const failed = this.#untapedFailures.get(id);
    // The app backed off in virtual time, which a provider's rate limit does not see.
    if (failed) await pause(Math.min(MAX_RETRY_PAUSE_MS, Math.max(0, clock.nowMs - failed.atMs)));
    const send = async (): Promise<TapedResponse> => {
      // As JSON would carry it, so that the run sees now exactly what a replay will.
      const answer = copyAsJson(await call.send(coordinator, limits)) as unknown as TapedResponse;
      return secrets.blankResponse(answer, call.credentials?.());
    };
    this.#sharing ??= new VariantSharing(this.#options);
    const { response: blanked, destination } = await this.#sharing.answer(id, call.destination(), send);
    if (isTransientFailure(blanked)) {
      const message = `The provider failed ${describeRequest(request)}, and no retry succeeded. ${blanked.error}`;
      const seq = failed?.seq ?? trace.events.length - 1;
      this.#untapedFailures.set(id, { message, seq, atMs: clock.nowMs + blanked.latencyMs });
      return { id, response: secrets.restoreResponse(blanked) };
    }
    // Once the caller has spoken again, the same request is no retry, and a replay would take another path.
    if (failed && !trace.events.slice(failed.seq + 1).some(({ type }) => type === "caller_turn"))
      this.#untapedFailures.delete(id);
    const response = withContentTypeOnly(blanked);
    const lines = [...this.#unwritten(request, tape), { id, request, response, destination }];
    for (const line of lines) tape.set(line.id, line);
    this.#recordingId ??= randomBytes(2).toString("hex");
    const role = isJudge ? "judge" : "conversation";
    if (mode !== "live") await coordinator.keep(path, lines, { role, id: this.#recordingId, origin });
    return { id, response: secrets.restoreResponse(response) };
  }

  async #load(path: string): Promise<Map<string, TapeEntry>> {
    const { mode, coordinator } = this.#options;
    // Read even when rerecording, so that a corrupt tape fails before any provider is called.
    const lines = mode === "live" ? [] : await coordinator.readTape(path);
    return new Map(mode === "rerecord" ? [] : lines.map((line) => [line.id, line]));
  }

  /** The id of the answer on the tape, or else the id to record it under. */
  #take(keys: [TapedRequest, ...TapedRequest[]], tape: ReadonlyMap<string, TapeEntry>): string {
    const ids = keys.map((key) => this.#freeIdOf(key));
    const withdrawn = this.#options.mode === "replay" ? ids.flatMap((id) => this.#withdrawnIds.get(id) ?? []) : [];
    const id = [...ids, ...withdrawn].find((each) => tape.has(each)) ?? (ids[0] as string);
    this.#withdrawnIds.delete(contentHashId(id));
    this.#taken.add(id);
    this.used.add(id);
    return id;
  }

  /** The same request made twice in a run is two samples. The agent's name is not sent, so it is no part of the id. */
  #freeIdOf({ agent: _, ...sent }: TapedRequest): string {
    let id = contentHashId(sent);
    while (this.#taken.has(id)) id = contentHashId(id);
    return id;
  }

  /** The lines that `request` refers to and the tape lacks, each after those that it refers to. */
  #unwritten(request: TapedRequest, tape: Map<string, TapeEntry>): TapeEntry[] {
    const missing = (id: string | undefined): TapeEntry | undefined =>
      id === undefined || tape.has(id) ? undefined : this.#hasher?.lines.get(id);
    return referencesOf(request).flatMap((id) => {
      const lines: TapeEntry[] = [];
      for (let line = missing(id); line; line = "message" in line ? missing(line.after) : undefined) lines.push(line);
      return lines.reverse();
    });
  }
}

function withContentTypeOnly(response: TapedResponse): TapedResponse {
  const { http } = response;
  if (!http) return response;
  const headers = Object.entries(http.headers).filter(([name]) => name === "content-type");
  return { ...response, http: { ...http, headers: Object.fromEntries(headers) } };
}
