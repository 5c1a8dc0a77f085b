/** An agent's server for `httpAgent({ command })`. The caller's words name what it does. It imports nothing of Offbook's. */
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const { OPENAI_BASE_URL, PORT, PID_FILE, START, SHOP_KEY } = process.env;
const TOOLS = [{ type: "function", function: { name: "find", parameters: { type: "object" } } }];

const post = (body, url = `${OPENAI_BASE_URL}/chat/completions`, signal = undefined) =>
  fetch(url, { method: "POST", body: JSON.stringify({ model: "gpt-4.1", ...body }), signal });
const prompt = (system, user) => [
  { role: "system", content: system },
  { role: "user", content: user },
];
const ask = async (messages, tools) => (await (await post({ messages, tools })).json()).choices[0].message;
const words = async (system, user) => (await ask(prompt(system, user))).content;
const spin = (ms) => {
  for (const until = Date.now() + ms; Date.now() < until; );
};

const BEHAVIOURS = {
  asks: async ({ text, instructions }) => ({ say: await words("Desk.", text), state: { instructions } }),
  async gathers({ text }) {
    await words("Desk.", text);
    const [first, second] = process.env.ORDER.split(",");
    const asking = words("Expert.", first);
    await new Promise((resolve) => setTimeout(resolve, 5));
    spin(Number(process.env.SPIN_MS));
    const [one, two] = await Promise.all([asking, words("Expert.", second)]);
    return { say: first < second ? `${one} ${two}` : `${two} ${one}` };
  },
  async reports({ text }) {
    const messages = prompt("Desk.", text);
    const message = await ask(messages, TOOLS);
    const result = { role: "tool", tool_call_id: message.tool_calls[0].id, content: "found" };
    const say = (await ask([...prompt("Claims.", text), message, result])).content;
    const events = [{ call: "find", output: "found" }, { call: "audit" }, { handoff: "claims" }];
    return { say, events, usage: { inputTokens: 1e6, outputTokens: 1e6 } };
  },
  async retries({ text }) {
    const seen = [];
    for (let attempt = 0; attempt < 3; attempt++) {
      const response = await post({ messages: prompt("Desk.", text), stream: true });
      seen.push(
        await response.text().then(
          () => response.status,
          () => "cut",
        ),
      );
    }
    return { say: seen.join() };
  },
  async probes({ text, state }) {
    const { origin, pathname } = new URL(OPENAI_BASE_URL);
    const paths = ["/v1", pathname.replace(/\w+$/, "OTHER"), new URL(state.earlier ?? origin).pathname];
    const asked = paths.map((path) => post({ messages: prompt("Desk.", text) }, `${origin}${path}/chat/completions`));
    const statuses = (await Promise.all(asked)).map(({ status }) => status);
    const { argv, env } = process;
    return { say: await words("Desk.", text), state: { statuses, env, args: argv.slice(2), cwd: process.cwd() } };
  },
  async omitsVersion({ text }) {
    const body = { max_tokens: 9, messages: [{ role: "user", content: text }] };
    return { say: (await (await post(body, `${process.env.ANTHROPIC_BASE_URL}/messages`)).json()).content[0].text };
  },
  async authorises({ text }) {
    const key = process.env.OPENAI_API_KEY;
    const init = {
      method: "POST",
      headers: { authorization: `Bearer ${key}` },
      body: JSON.stringify({ model: "gpt-4.1", messages: prompt("Desk.", text) }),
    };
    await (await fetch(`${OPENAI_BASE_URL}/chat/completions?key=${key}`, init)).text();
    return { say: "Done.", state: { key } };
  },
  async embeds() {
    const { data } = await (await post({ input: "x" }, `${OPENAI_BASE_URL}/embeddings`)).json();
    return { say: `${data[0].embedding}` };
  },
  async withdraws({ text }) {
    const controller = new AbortController();
    post({ messages: prompt("Expert.", text) }, undefined, controller.signal).catch(() => {});
    const say = await words("Desk.", text);
    controller.abort();
    return { say };
  },
  async fetches({ state }) {
    const { EnvHttpProxyAgent, request } = await import("undici");
    await request(state.url, { dispatcher: new EnvHttpProxyAgent() }).catch(() => {});
    return { say: "Done." };
  },
  ignores: () => ({ say: "Hello." }),
  throws: () => null.field,
  exits: () => process.exit(3),
  hangs: () => new Promise(() => {}),
  killsWorker: () => new Promise(() => process.kill(process.ppid, "SIGKILL")),
};

if (PID_FILE) writeFileSync(PID_FILE, `${process.pid} ${spawn("sleep", ["100"], { stdio: "ignore" }).pid}`);
console.log(`starting with ${SHOP_KEY}`);
if (START === "exits") process.exit(2);
createServer(async (request, response) => {
  const body = await json(request);
  try {
    response.end(JSON.stringify(await (BEHAVIOURS[body.text] ?? BEHAVIOURS.asks)(body)));
  } catch (error) {
    console.error(error);
    response.writeHead(500).end("Internal Server Error");
  }
}).listen(START === "elsewhere" ? 0 : PORT, "127.0.0.1");
