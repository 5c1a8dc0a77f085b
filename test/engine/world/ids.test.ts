import crypto from "node:crypto";
import { createRequire } from "node:module";
import * as nanoid5 from "nanoid";
import * as nanoid3 from "nanoid-3";
import * as nanoid6 from "nanoid-6";
import { run } from "offbook";
import * as uuid11 from "uuid";
import * as uuid10 from "uuid-10";
import * as uuid14 from "uuid-14";
import { expect, test } from "vitest";
import { callingTool, sleep } from "../../support/conversation.ts";

const outputOf = async (work, options?) => (await run(callingTool(work), options)).toolCalls[0].output;

const generators = [
  ...Object.entries({ nanoid3, nanoid5, nanoid6 }).flatMap(([name, { nanoid, customAlphabet }]) => [
    [name, () => nanoid()],
    [`${name} with an alphabet`, customAlphabet("0123456789", 24)],
  ]),
  ...Object.entries({ uuid10, uuid11, uuid14, commonJsUuid: createRequire(import.meta.url)("uuid") }).flatMap(
    ([name, uuid]) =>
      (uuid === uuid10 ? ["v4", "v7"] : ["v1", "v4", "v6", "v7"]).map((version) => [
        `${name} ${version}`,
        () => uuid[version](),
      ]),
  ),
];

// Pools are filled, and real timestamps kept, before the first run puts the wrappers in place.
for (const [name, generate] of generators) if (name !== "nanoid6 with an alphabet") generate();

test.for(generators)("%s gives a run the same ids whatever ran before or beside it", async ([, generate]) => {
  const draw = async () => [generate(), generate(), await sleep(5).then(() => generate())];
  const first = await outputOf(draw);
  const afterFirst = generate();
  const otherSeed = await outputOf(draw, { seed: 2 });
  expect(await Promise.all([outputOf(draw), outputOf(draw)])).toEqual([first, first]);
  const inRealWork = () => outputOf((ctx) => generate() && ctx.io(() => generate()));
  const all = [...first, ...otherSeed, afterFirst, generate(), await inRealWork(), await inRealWork()];
  expect(new Set(all).size).toBe(10);
});

test.for([uuid10, uuid11, uuid14])("uuid's version 7 ids carry the run's date, in order", async ({ v7 }) => {
  const ids = await outputOf(() => Array.from({ length: 20 }, () => v7()));
  expect(ids).toEqual(ids.toSorted());
  expect(ids[0]).toMatch(/^01943ad7-aa80-7/);
});

test("so does Node's own, which follows the seed, and is absent in a run on a Node that lacks it", async () => {
  const draw = () => crypto.randomUUIDv7?.() ?? "absent";
  const id = await outputOf(draw);
  if (Number.parseInt(process.versions.node, 10) < 24) return expect(id).toBe("absent");
  expect(id).toMatch(/^01943ad7-aa80-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/);
  expect(await outputOf(draw)).toBe(id);
  expect(await outputOf(draw, { seed: 2 })).not.toBe(id);
});

test("bytes that may become a key stay truly random in a run", async () => {
  const draw = () =>
    [crypto.randomBytes(16), crypto.randomFillSync(Buffer.alloc(16)), crypto.getRandomValues(Buffer.alloc(16))].map(
      (bytes) => bytes.toString("hex"),
    );
  expect(new Set([...(await outputOf(draw)), ...(await outputOf(draw))]).size).toBe(6);
});
