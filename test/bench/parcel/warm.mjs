/**
 * Prints the conversations a second of the app without Offbook, warm, over `CASES` different conversations. It asks the
 * server at `BASE_URL`, at the best of several degrees of concurrency. With none it has a stub for `fetch`, which is the
 * most that any bench could reach. With the argument `once` it only holds each conversation once.
 */
import assert from "node:assert";

const { newConversation } = await import(`./${process.env.CLIENT}.mjs`);
const { BASE_URL: baseURL, TURNS: turns = 3, CASES: cases = 1 } = process.env;
// Every conversation that has begun is waited for, so long ones are not held 64 at a time.
const CONCURRENCIES = baseURL ? [1, 4, 16, 64].filter((concurrency) => concurrency * turns <= 400) : [1];

function stubFetch() {
  let step = 0;
  return async () => {
    const made = { id: `c${step}`, type: "function", function: { name: "find_parcel", arguments: '{"id":"P0"}' } };
    const [message, finish_reason] =
      step++ % 2 ? [{ content: "It was delivered." }, "stop"] : [{ tool_calls: [made] }, "tool_calls"];
    return Response.json({ choices: [{ index: 0, message: { role: "assistant", ...message }, finish_reason }] });
  };
}

async function converse(index) {
  const answer = newConversation(baseURL ? { baseURL } : { fetch: stubFetch() });
  for (let turn = 0; turn < turns; turn++)
    assert.equal(await answer(`Where is P${(index % cases) * turns + turn}?`), "It was delivered.");
}

async function rate(forMs, concurrency) {
  const startMs = performance.now();
  let begun = 0;
  const loop = async () => {
    while (performance.now() - startMs < forMs) await converse(begun++);
  };
  await Promise.all(Array.from({ length: concurrency }, loop));
  return (1000 * begun) / (performance.now() - startMs);
}

if (process.argv[2] === "once") {
  for (let index = 0; index < cases; index++) await converse(index);
} else {
  await rate(3000, CONCURRENCIES.at(-1));
  const rates = [];
  for (const concurrency of CONCURRENCIES) rates.push(await rate(1500, concurrency));
  console.log(Math.max(...rates));
}
