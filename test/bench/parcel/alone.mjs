/** Prints the conversations a second of the app alone, warm, with a stub for `fetch`: the most that any bench could reach. */
import assert from "node:assert";

const { newConversation } = await import(`./${process.env.CLIENT}.mjs`);
const turns = Number(process.env.TURNS ?? 3);

async function converse() {
  let step = 0;
  const fetch = async () => {
    const made = { id: `c${step}`, type: "function", function: { name: "find_parcel", arguments: '{"id":"P0"}' } };
    const [message, finish_reason] =
      step++ % 2 ? [{ content: "It was delivered." }, "stop"] : [{ tool_calls: [made] }, "tool_calls"];
    return Response.json({ choices: [{ index: 0, message: { role: "assistant", ...message }, finish_reason }] });
  };
  const answer = newConversation({ fetch });
  for (let turn = 0; turn < turns; turn++) assert.equal(await answer(`Where is P${turn}?`), "It was delivered.");
}

async function rate(forMs) {
  const startMs = performance.now();
  let done = 0;
  for (; performance.now() - startMs < forMs; done++) await converse();
  return (1000 * done) / (performance.now() - startMs);
}

await rate(1000);
console.log(await rate(2000));
