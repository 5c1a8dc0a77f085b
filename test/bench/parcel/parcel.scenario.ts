/** `CLIENT` names the app's file, and `TURNS` the length of the conversation. */
import { app, call, scenario, script, scriptedModel } from "offbook";

const { newConversation } = await import(`./${process.env.CLIENT}.mjs`);
const ids = Array.from({ length: Number(process.env.TURNS ?? 3) }, (_, index) => `P${index}`);

export default scenario({
  name: "parcel",
  agent: app(() => newConversation()),
  caller: script(ids.map((id) => `Where is ${id}?`)),
  model: scriptedModel({ app: ids.flatMap((id) => [call("find_parcel", { id }), "It was delivered."]) }),
  expect: { calls: { name: "find_parcel", times: ids.length }, says: "delivered" },
});
