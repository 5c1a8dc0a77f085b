/** Gives code inside a world that world's time, randomness and network, and leaves all other code as it was. */
import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { packageFilePath } from "../input/package-file.ts";
import { installIdPackageSeeding, patchLoadedIdPackages } from "./id-packages.ts";
import { randomUuid, randomUuidV7 } from "./random.ts";
import { replaceFunction, virtualiseFunction } from "./replace.ts";
import { installVirtualTimers } from "./timers.ts";
import { currentWorld, owningWorld, type World, type WorldNetwork } from "./world.ts";

export function installVirtualGlobals(): void {
  installVirtualTimers();
  installVirtualDate();
  installVirtualDateFormats();
  installVirtualTemporal();
  installVirtualMonotonicClocks();
  installSeededRandomness();
  installIdPackageSeeding();
  installFetchInterceptor();
  installUncaughtErrorHandler();
  syncBuiltinESMExports();
  // Offbook's own processes come here before they load users' code, and are spared the search.
  if (!process.argv[1]?.startsWith(packageFilePath("dist"))) patchLoadedIdPackages();
}

const virtualEpochMs = (world: World): number => world.options.epochMs + world.nowMs;

function installVirtualDate(): void {
  virtualiseFunction(Date, "now", virtualEpochMs);
  const { now } = Date;
  globalThis.Date = new Proxy(Date, {
    construct(RealDate, args, newTarget) {
      return Reflect.construct(RealDate, args.length === 0 ? [now()] : args, newTarget === Date ? RealDate : newTarget);
    },
    apply: () => new Date().toString(),
  });
  Date.prototype.constructor = Date;
}

/** Given no date, a format reads the system's clock for itself. */
function installVirtualDateFormats(): void {
  type Format = (this: Intl.DateTimeFormat, date?: Date | number) => unknown;
  const { prototype } = Intl.DateTimeFormat;
  const boundFormat = Object.getOwnPropertyDescriptor(prototype, "format")?.get as () => Format;
  const dated = (format: Format): Format =>
    function (date = Date.now()) {
      return format.call(this, date);
    };
  Object.defineProperties(prototype, {
    formatToParts: { value: dated(prototype.formatToParts) },
    format: {
      get() {
        return dated(boundFormat.call(this));
      },
    },
  });
}

interface TemporalApi {
  Now: { timeZoneId(): string };
  Instant: { fromEpochMilliseconds(epochMs: number): { toZonedDateTimeISO(zone: unknown): ZonedDateTime } };
}

type ZonedDateTime = Record<`toPlain${"DateTime" | "Date" | "Time"}`, () => unknown>;

function installVirtualTemporal(): void {
  const { Temporal } = globalThis as { Temporal?: TemporalApi };
  if (!Temporal) return;
  const { Now, Instant } = Temporal;
  const instant = (world: World) => Instant.fromEpochMilliseconds(Math.floor(virtualEpochMs(world)));
  const zoned = (world: World, zone: unknown = Now.timeZoneId()): ZonedDateTime =>
    instant(world).toZonedDateTimeISO(zone);
  virtualiseFunction(Now, "instant", instant);
  virtualiseFunction(Now, "zonedDateTimeISO", zoned);
  for (const part of ["DateTime", "Date", "Time"] as const) {
    virtualiseFunction(Now, `plain${part}ISO`, (world, zone: unknown) => zoned(world, zone)[`toPlain${part}`]());
  }
}

function installVirtualMonotonicClocks(): void {
  virtualiseFunction(performance, "now", (world) => world.nowMs);
  const { timeOrigin } = performance;
  Object.defineProperty(performance, "timeOrigin", {
    get: () => currentWorld()?.options.epochMs ?? timeOrigin,
    configurable: true,
  });
  virtualiseFunction(process, "uptime", (world) => world.nowMs / 1000);
  virtualiseFunction(process.hrtime, "bigint", (world) =>
    BigInt(Math.round(world.nowMs * 1e6) + (world.hrtimeReadings === undefined ? 0 : world.hrtimeReadings++)),
  );
  virtualiseFunction(process, "hrtime", (world, since: [number, number] = [0, 0]) => {
    const nanoseconds = Math.round(world.nowMs * 1e6) - since[0] * 1e9 - since[1];
    return [Math.floor(nanoseconds / 1e9), nanoseconds % 1e9];
  });
}

function installSeededRandomness(): void {
  virtualiseFunction(Math, "random", (world) => world.random("Math.random")());
  for (const owner of [crypto, globalThis.crypto]) {
    virtualiseFunction(owner, "randomUUID", (world) => randomUuid(world.random("crypto.randomUUID")));
  }
  if ("randomUUIDv7" in crypto) {
    virtualiseFunction(crypto, "randomUUIDv7", (world) =>
      randomUuidV7(world.random("crypto.randomUUIDv7"), virtualEpochMs(world)),
    );
  }
}

/** Gives the network that takes a `fetch` outside any run, as in a session. The interceptors set it. */
export const fetchOutsideRunsHook: {
  networkFor?(...request: Parameters<typeof fetch>): Pick<WorldNetwork, "fetch"> | undefined;
} = {};
let isFetchIntercepted = false;

export function installFetchInterceptor(): void {
  if (isFetchIntercepted) return;
  isFetchIntercepted = true;
  replaceFunction(globalThis, "fetch", (original) => (...args) => {
    const request = args as Parameters<typeof fetch>;
    const network = owningWorld()?.network ?? fetchOutsideRunsHook.networkFor?.(...request);
    return network ? network.fetch(original as typeof fetch, ...request) : original(...args);
  });
}

/** An error that escapes a run ends that run, and reaches neither the process nor a test runner around it. */
function installUncaughtErrorHandler(): void {
  replaceFunction(process, "emit", (original) => (event, ...args) => {
    const rejection = event === "unhandledRejection";
    const world = rejection || event === "uncaughtException" ? owningWorld() : undefined;
    if (!world) return original.call(process, event, ...args);
    world.stop({ kind: "crashed", error: args[0], rejection });
    return true;
  });
  // Before Node 24, a microtask's exception is reported outside its async context.
  replaceFunction(globalThis, "queueMicrotask", (original) => (callback) => {
    const world = owningWorld();
    if (!world || typeof callback !== "function") return original(callback);
    return original(() => {
      try {
        callback();
      } catch (error) {
        world.stop({ kind: "crashed", error, rejection: false });
      }
    });
  });
}
