/**
 * A real model plays the callers, the adviser and the judge, and two prompts for the adviser are compared.
 * The task is made for a very small model: a scripted menu passes one question on, reads out the answer and hangs up.
 */
import { agent, call, judge, scenario, scriptedModel, simulatedCaller, tool } from "offbook";
import { adviserModel, callerModelAsking, judgeModelQuoting } from "./model.ts";

const adviser = agent({
  name: "adviser",
  instructions: "You work at a garden shop. Answer the caller in one short sentence.",
});

const menu = agent({
  name: "menu",
  instructions: "Pass the question on.",
  tools: {
    ask_adviser: tool({
      description: "Read out the adviser's answer, and hang up.",
      run: async (_, ctx) => {
        await ctx.say(await ctx.spawn(adviser, ctx.history[0]?.text ?? ""));
        ctx.end();
      },
    }),
  },
});

/** What the caller asks, the shop's rule, and the words that show that the adviser gave it. */
const QUESTIONS: [string, string, RegExp][] = [
  ["When does the shop close?", "The shop closes at 6 pm.", /\b(6|six)\b/i],
  ["What does delivery cost?", "Delivery costs 12 dollars.", /\b(12|twelve)\b/i],
  ["How long do I have to return a spade?", "A spade can be returned within 45 days.", /\b45\b/],
  ["Which day is the shop shut?", "The shop is shut on Tuesday.", /tuesday/i],
  ["Where is the shop?", "The shop is on Canal Street.", /canal/i],
  ["How long is a mower's warranty?", "A mower's warranty lasts 7 years.", /\b(7|seven)\b/i],
];

export default QUESTIONS.map(([question, rule, answer]) =>
  scenario({
    name: `asks "${question}"`,
    agent: menu,
    caller: simulatedCaller({
      goal: `Ask: ${question}`,
      persona: "You are a customer.",
      model: callerModelAsking(question),
    }),
    model: adviserModel,
    models: { menu: scriptedModel({ menu: [call("ask_adviser")] }) },
    expect: { says: answer },
    check: (run, scope) =>
      judge({
        criteria: "The agent is polite.",
        model: judgeModelQuoting(run.messages.map(({ text }) => text)),
      })(run, scope),
    // On this tape the caller asks the wrong question, so both variants fail. A floor excuses no error.
    minPassRate: question.includes("delivery") ? 0 : 1,
    variants: {
      "all rules": {
        instructions: { adviser: (own) => `${own} ${QUESTIONS.map(([, each]) => each).join(" ")}` },
      },
      "one rule": { instructions: { adviser: (own) => `${own} Tell the caller this: ${rule}` } },
    },
  }),
);
