/**
 * Keeps LiveKit's media classes, and any plugin's subclasses of them, from opening a connection in a job. A class is
 * known by what it extends, so there is no list of plugins.
 */
import { ConnectionPool, inference, llm, stt, tts, VAD, voice } from "@livekit/agents";
import { replaceFunction, wrapMethod } from "../../../world/replace.ts";
import { owningWorld, runOutsideWorld } from "../../../world/world.ts";
import { currentJob, type SimulatedJobApi } from "./current-job.ts";

type AnyClass = (new (...args: never[]) => object) & { prototype: object };

const stubbedClasses = new WeakSet<AnyClass>();

function stubMethodInJob(prototype: object, method: string, result?: (job: SimulatedJobApi) => unknown): void {
  if (!(method in prototype)) return;
  wrapMethod(prototype, method, (_self, _args, proceed) => {
    const job = currentJob();
    return job ? result?.(job) : proceed();
  });
}

/** An avatar only adds video to the agent's speech. Any method beyond those of its base class needs the vendor. */
function stubAvatar({ name, prototype }: AnyClass): void {
  for (const [method, { value }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (value?.[Symbol.toStringTag] !== "AsyncFunction" || method in voice.AvatarSession.prototype) continue;
    wrapMethod(prototype, method, (_self, _args, proceed) => currentJob()?.refuse(`${name}.${method}()`) ?? proceed());
  }
  stubMethodInJob(prototype, "start", async (job) => {
    job.hasAvatar = true;
  });
  for (const method of ["waitForJoin", "aclose"]) stubMethodInJob(prototype, method, async () => {});
}

export function stubPluginClass(exported: AnyClass): void {
  if (stubbedClasses.has(exported)) return;
  stubbedClasses.add(exported);
  const { prototype } = exported;
  if (prototype instanceof voice.AvatarSession) stubAvatar(exported);
  else if ([llm.LLM, tts.TTS, stt.STT].some((base) => prototype instanceof base)) stubMethodInJob(prototype, "prewarm");
  else if (prototype instanceof VAD && "load" in exported) {
    // The model loads in a native thread, which a run must wait for.
    wrapMethod(exported, "load", (_self, _args, load) => {
      const world = owningWorld();
      return world ? world.io(() => runOutsideWorld(load) as Promise<unknown>) : load();
    });
  }
}

/** A turn detector of a plugin's reads downloaded model files as it is constructed. The session's is replaced anyway. */
export function stubIfTurnDetector(exported: AnyClass): AnyClass {
  if (!("predictEndOfTurn" in exported.prototype)) return exported;
  const standIn = {
    model: exported.name,
    provider: "livekit",
    unlikelyThreshold: async () => undefined,
    supportsLanguage: async () => true,
    predictEndOfTurn: async () => currentJob()?.refuse(`The app's own call of ${exported.name}.predictEndOfTurn()`),
  };
  return new Proxy(exported, {
    construct: (target, args, newTarget) =>
      currentJob()
        ? Object.create(newTarget.prototype, Object.getOwnPropertyDescriptors(standIn))
        : Reflect.construct(target, args, newTarget),
  });
}

stubPluginClass(inference.AvatarSession);
stubMethodInJob(llm.LLM.prototype, "prewarm");
stubMethodInJob(ConnectionPool.prototype, "prewarm");

// Hold music and ambient sound are not played. `play([])` gives a handle that is done.
stubMethodInJob(voice.BackgroundAudioPlayer.prototype, "start", async () => {});
stubMethodInJob(voice.BackgroundAudioPlayer.prototype, "close", async () => {});
replaceFunction(
  voice.BackgroundAudioPlayer.prototype,
  "play",
  (play) =>
    function (this: voice.BackgroundAudioPlayer, ...args) {
      return play.apply(this, currentJob() ? [[]] : args);
    },
);
