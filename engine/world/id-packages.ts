/**
 * Seeds the random bytes that nanoid and uuid ask for inside a world. Any other caller may be making a key, and gets
 * real ones. Both packages pool their bytes, so each pool is made to read as empty: every id then asks for bytes of its
 * own, and none are left for another run or for code outside a run.
 */
import crypto from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { captureCallSites } from "../input/call-stack.ts";
import { fileUrlToPathIfUrl } from "../input/file-url.ts";
import { loadedModulePaths } from "./inspect-modules.ts";
import { type Random, randomStream } from "./random.ts";
import { replaceFunction, virtualisedGlobalUseObserver } from "./replace.ts";
import { isolateUuidState } from "./uuid-state.ts";
import { currentWorld } from "./world.ts";

const require = createRequire(import.meta.url);

/** Given bytes that are truly random, and the stack from the function that asked for them. */
type RandomBytesSeeder = (bytes: Uint8Array, callers: NodeJS.CallSite[]) => void;

/** By package and function. A release that asks from some other function may pool differently, and is not seeded. */
const SEEDERS_BY_CALL_SITE: Record<string, RandomBytesSeeder> = {
  "nanoid fillPool": seedBytePool,
  "nanoid fillRandom": seedNanoidStringPool,
  "uuid rng": seedUuid,
  "uuid nodeRNG": seedUuid,
};

let randomFillCount = 0;

export function installIdPackageSeeding(): void {
  const webCrypto = Object.getPrototypeOf(globalThis.crypto);
  for (const [owner, name] of [
    [crypto, "randomFillSync"],
    [crypto, "randomBytes"],
    [webCrypto, "getRandomValues"],
  ]) {
    replaceFunction(
      owner,
      name,
      (original) =>
        function fill(this: unknown, ...args) {
          const bytes = original.apply(this, args);
          if (!(bytes instanceof Uint8Array)) return bytes;
          const callers = captureCallSites(fill, 2);
          const onFill =
            SEEDERS_BY_CALL_SITE[
              `${idPackageNameOfFile(callSiteFilePath(callers[0]))} ${callSiteFunctionName(callers[0])}`
            ];
          if (!onFill) return bytes;
          randomFillCount++;
          virtualisedGlobalUseObserver.listener?.();
          onFill(bytes, callers);
          return bytes;
        },
    );
  }
}

/** The largest pool, in ids of the default size. */
const MAX_POOLED_IDS = 2 ** 14;

/** A copy that loaded before the wrappers may hold the real `randomUUID`, or a pool that is still in use. */
export function patchLoadedIdPackages(): void {
  for (const file of new Set(loadedModulePaths())) {
    const module = `${idPackageNameOfFile(file)} ${basename(file).replace(/\.c?js$/, "")}`;
    try {
      if (module === "uuid native") require(file).default.randomUUID = crypto.randomUUID;
      else if (module === "uuid rng") drainRandomBytePool(require(file).default);
      else if (module === "nanoid index" && !/non-secure|async/.test(file)) drainRandomBytePool(require(file).nanoid);
    } catch {
      // Node refuses to require a module that an `import` is still loading. That one will get the wrappers.
    }
  }
}

function drainRandomBytePool(draw: (() => unknown) | undefined): void {
  const before = randomFillCount;
  for (let count = 0; draw && randomFillCount === before && count < MAX_POOLED_IDS; count++) draw();
}

/** A stream for one id, so that the size of a pool moves no later id. Undefined outside a world. */
function randomStreamForNextId(): Random | undefined {
  const random = currentWorld()?.random("id packages");
  return random && randomStream(`${random()} ${random()}`);
}

function overwriteWithSeededBytes(bytes: Uint8Array, random: Random | undefined): void {
  const { byteLength } = bytes;
  if (random) for (let index = 0; index < byteLength; index++) bytes[index] = random() * 256;
}

/** nanoid 3 to 5 and uuid 8 to 13 refill a pool whose `length` is too short. */
function forceBytePoolRefill(pool: Uint8Array): void {
  if (pool.length < 0) return;
  // A Buffer's `subarray` reads `length`.
  const view = pool.subarray();
  Object.defineProperties(pool, { length: { value: -1 }, subarray: { value: view.subarray.bind(view) } });
}

function seedBytePool(pool: Uint8Array): void {
  overwriteWithSeededBytes(pool, randomStreamForNextId());
  forceBytePoolRefill(pool);
}

const UUID_BYTES = 16;

function seedUuid(bytes: Uint8Array, [, generator]: NodeJS.CallSite[]): void {
  if (isolateUuidState(callSiteFilePath(generator))) overwriteWithSeededBytes(bytes, randomStreamForNextId());
  if (bytes.byteLength > UUID_BYTES) forceBytePoolRefill(bytes);
}

/** Set from the first fill of a string pool until the pool is made. One pool may take several fills. */
let pendingNanoidStringPool: { random: Random | undefined } | undefined;

/** nanoid 6 fills a Buffer, keeps its `toString()` as the pool, and refills a pool whose `length` is too short. */
function seedNanoidStringPool(bytes: Uint8Array, [, caller]: NodeJS.CallSite[]): void {
  if (!pendingNanoidStringPool && callSiteFunctionName(caller) !== "random") {
    pendingNanoidStringPool = { random: randomStreamForNextId() };
    const { toString: bufferToString } = Buffer.prototype;
    Buffer.prototype.toString = function (this: Buffer, ...args: [BufferEncoding]) {
      Buffer.prototype.toString = bufferToString;
      pendingNanoidStringPool = undefined;
      const text = this.toString(...args);
      return args[0] === "latin1" ? { length: -1, substring: text.substring.bind(text) } : text;
    };
  }
  overwriteWithSeededBytes(bytes, pendingNanoidStringPool ? pendingNanoidStringPool.random : randomStreamForNextId());
}

const callSiteFilePath = (site: NodeJS.CallSite | undefined): string => fileUrlToPathIfUrl(site?.getFileName() ?? "");
const callSiteFunctionName = (site: NodeJS.CallSite | undefined): string => site?.getFunctionName() ?? "";

/** Also the folder of an alias, such as `uuid-10`. */
const ID_PACKAGE_FOLDER_PATTERN = /^.*[\\/]node_modules[\\/](?:nanoid|uuid)[^\\/]*(?!.*node_modules)/;
const packageNamesByFolder = new Map<string, string>();

/** The name of the package that holds `file`, if it may be nanoid or uuid. */
function idPackageNameOfFile(file: string): string | undefined {
  const folder = ID_PACKAGE_FOLDER_PATTERN.exec(file)?.[0];
  if (folder && !packageNamesByFolder.has(folder)) {
    const manifest = join(folder, "package.json");
    packageNamesByFolder.set(folder, existsSync(manifest) ? JSON.parse(readFileSync(manifest, "utf8")).name : "");
  }
  return folder && packageNamesByFolder.get(folder);
}
