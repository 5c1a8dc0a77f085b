/** Measures a model as a simulated caller: node test/bench/caller.mjs BASE_URL MODEL [TRIALS], with any key in MODEL_API_KEY. */
import { createJiti } from "jiti";
import { agent, liveModel, run, scenario, scriptedModel, simulatedCaller } from "offbook";

const { wilsonInterval } = await createJiti(import.meta.url).import("../../reports/statistics/wilson.ts");
const [baseURL, name, trials = "1"] = process.argv.slice(2);
if (!name) throw new Error("Usage: node test/bench/caller.mjs BASE_URL MODEL [TRIALS]");

/** A goal, the word that names it, and the fact that the agent asks for. */
const CASES = [
  ["Cancel your newspaper.", "cancel", "subscriber number", "SN4471"],
  ["Get a refund for a broken kettle.", "refund", "receipt number", "R90215"],
  ["Move your dentist's appointment to next week.", "appointment", "patient number", "P3382"],
  ["Report that your bank card is lost.", "card", "postcode", "YO31"],
  ["Have an engineer mend your boiler.", "boiler", "contract number", "C77104"],
  ["Add a suitcase to your flight.", "suitcase", "booking code", "QX7LMP"],
  ["Renew a library book.", "renew", "card number", "558120"],
  ["Find out why your internet is down.", "internet", "account number", "AC6093"],
  ["Extend your car hire by a day.", "hire", "number plate", "KT19"],
  ["Pay a parking fine.", "parking", "ticket number", "PF2846"],
];
const STYLES = ["plain", "terse"];
/** One turn each for the goal, the fact and a goodbye, and one to spare. */
const MAX_TURNS = 4;

const model = liveModel({
  baseURL,
  model: name,
  apiKey: process.env.MODEL_API_KEY,
  maxOutputTokens: Number(process.env.MAX_OUTPUT_TOKENS ?? 100),
  concurrency: 1,
});

async function measureCall([goal, goalWord, factName, fact], persona, trial) {
  const lines = [`I can do that. What is your ${factName}?`, "Thank you. That is all done. Goodbye."];
  const result = await run(
    scenario({
      name: `${goal} ${persona} ${trial}`,
      agent: agent({ name: "desk", instructions: "Help the caller." }),
      model: scriptedModel(({ messages }) => lines[messages.length >> 1] ?? "Goodbye."),
      caller: simulatedCaller({ goal, facts: { [factName]: fact }, persona, model, maxTurns: MAX_TURNS }),
    }),
    { tapes: "live" },
  );
  const unusable = /caller failed \d+ times/.test(result.reason ?? "");
  // A server's failure says nothing about the model.
  if (result.reason && !unusable && !result.reason.includes("(maxTurns)")) throw new Error(result.reason);
  const turns = result.messages.filter(({ role }) => role === "user").map(({ text }) => text);
  console.log(JSON.stringify({ goal, persona, turns, reason: result.reason }));
  const says = (turn, word) => turns[turn]?.toLowerCase().includes(word.toLowerCase()) ?? false;
  return {
    "Gives a usable answer at every turn": !unusable,
    "Names its goal in its first turn": says(0, goalWord),
    "Gives the fact when asked": says(1, fact),
    "Ends the call once it is done": result.reason === null && turns.length >= 2,
  };
}

const calls = [];
for (let trial = 1; trial <= Number(trials); trial++)
  for (const each of CASES) for (const style of STYLES) calls.push(await measureCall(each, style, trial));

const percent = (share) => `${Math.round(share * 100)}%`;
for (const measure of Object.keys(calls[0])) {
  const count = calls.filter((call) => call[measure]).length;
  // Trials repeat a case, so they do not narrow the interval.
  const interval = Object.values(wilsonInterval(count / calls.length, CASES.length * STYLES.length));
  console.log(`| ${measure} | ${count} of ${calls.length} | ${interval.map(percent).join(" to ")} |`);
}
