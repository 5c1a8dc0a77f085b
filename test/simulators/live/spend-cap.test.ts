import { expect, test } from "vitest";
import { provider } from "../../support/live.ts";
import { project } from "../../support/project.ts";

/** gpt-4.1 costs $2 for a million tokens in, and $8 for a million out. */
const TEN_CENTS = [10_000, 10_000];

/** Records `trials` runs on each of the servers, on two workers. */
function record(servers, trials, maxCost, options = "") {
  const files = servers.map(({ baseURL }, index) => [
    `${index}.scenario.ts`,
    `import { agent, liveModel, scenario, script } from "offbook";
    export default scenario({ name: "${index}", agent: agent({ name: "a", instructions: "Help." }), caller: script(["Hello"]),
      model: liveModel({ baseURL: "${baseURL}", model: "gpt-4.1", ${options} }) });`,
  ]);
  const flags = `--record --workers 2 --trials ${trials} --concurrency 16 --max-cost ${maxCost}`;
  return project(Object.fromEntries(files)).offbook(["run", ...flags.split(" ")]);
}

test("calls in flight at several providers pass the cap by less than one call", async () => {
  const answer = () => ({ text: "Hi.", usage: TEN_CENTS, delayMs: 30 });
  const servers = [await provider(answer), await provider(answer)];
  const { stdout } = await record(servers, 20, 0.95);
  expect(servers[0].requests.length + servers[1].requests.length).toBe(10);
  expect(stdout).toContain("The spend cap of $0.95 is reached: $1.0000 is spent.");
});

test("an ample cap leaves recording concurrent", async () => {
  let answerAll;
  const allOpen = new Promise((resolve) => {
    answerAll = resolve;
  });
  const server = await provider((_, index) => {
    if (index === 16) answerAll("Hi.");
    return index === 0 ? "Hi." : allOpen;
  });
  expect((await record([server], 24, 0.5)).code).toBe(0);
  expect(server.peak).toBe(16);
});

test("an answer that breaks off counts against the cap", async () => {
  const server = await provider((_, index) => ({ text: "Hi", tailMs: 20, cut: index % 2 ? true : "reset" }));
  const { stdout } = await record([server], 8, 0.2, "maxOutputTokens: 10_000");
  expect(server.requests).toHaveLength(3);
  expect(stdout).toContain("The spend cap of $0.2 is reached");
});
