/** `CASES` scenarios of three turns with no `model`, so that the app's provider at `BASE_URL` is recorded and replayed. */
import { app, scenario, script } from "offbook";

const { newConversation } = await import(`./${process.env.CLIENT}.mjs`);
const agent = app(() => newConversation({ baseURL: process.env.BASE_URL }));

export default Array.from({ length: Number(process.env.CASES) }, (_, index) =>
  scenario({
    name: `parcels ${index}`,
    agent,
    caller: script([0, 1, 2].map((turn) => `Where is P${3 * index + turn}?`)),
    expect: { calls: { name: "find_parcel", times: 3 }, says: "delivered" },
  }),
);
