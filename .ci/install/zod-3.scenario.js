import { HttpResponse, http } from "msw";
import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
import { z } from "zod";

// zod 4 has no `deepPartial`, so this loads only if the file gets the project's own zod.
const input = z.object({ id: z.string().describe("As on the receipt") }).deepPartial();
const run = async ({ id }) => (await fetch(`https://shop.example/${id}`)).json();

export default scenario({
  name: "a tool on zod 3",
  agent: agent({
    name: "desk",
    instructions: "Help.",
    tools: { lookup_order: tool({ description: "Where an order is.", input, run }) },
  }),
  caller: script(["Where is A1?"]),
  model: scriptedModel(
    { desk: [call("lookup_order", { id: 1 }), call("lookup_order", { id: "A1" }), "Shipped."] },
    { like: "openai/gpt-4.1" },
  ),
  http: [http.get("https://shop.example/A1", () => HttpResponse.json({ status: "shipped" }))],
  expect: {
    calls: [
      { name: "lookup_order", error: /Expected string/ },
      { name: "lookup_order", output: { status: "shipped" } },
    ],
  },
});
