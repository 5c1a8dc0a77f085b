/**
 * The tapes are of SmolLM2-135M-Instruct on llama.cpp. To record them with another model:
 *   EXAMPLE_MODEL=qwen3:8b MODEL_BASE_URL=http://localhost:11434/v1 \
 *     offbook run scenarios/examples/real-model --rerecord
 * Give any key in MODEL_API_KEY. A replay needs the same EXAMPLE_MODEL.
 */
import { liveModel, type Model } from "offbook";

const SMALL_MODEL = "SmolLM2-135M-Instruct";
const { EXAMPLE_MODEL: model = SMALL_MODEL, MODEL_BASE_URL: baseURL = "http://127.0.0.1:8080/v1" } = process.env;

/** The small model can play no part unaided, so llama.cpp holds it to `constraints`. Any other model gets none. */
function constrainedModel(constraints: Record<string, unknown>): Model {
  const options = { baseURL, model, apiKey: process.env.MODEL_API_KEY, concurrency: 1 };
  if (model !== SMALL_MODEL) return liveModel(options);
  const providerOptions = { openaiCompatible: constraints };
  return liveModel({ ...options, free: true, temperature: 0.3, maxOutputTokens: 200, providerOptions });
}

const firstWords = (text: string, count: number): string => text.split(" ").slice(0, count).join(" ");

/** One sentence. */
export const adviserModel: Model = constrainedModel({ grammar: 'root ::= [A-Z] [^.\\n]{0,120} "."' });

/** One question, which begins as `question` does. */
export function callerModelAsking(question: string): Model {
  return constrainedModel({ grammar: `root ::= "${firstWords(question, 2)} " [^?.\\n]{1,80} "?"` });
}

/** A ruling in JSON that quotes one of `lines`. That makes its form right, but its verdict is little more than a guess. */
export function judgeModelQuoting(lines: string[]): Model {
  const properties = {
    evidence: { enum: lines.filter(Boolean).map((line) => firstWords(line, 8)) },
    reason: { type: "string", pattern: "^The agent [a-z ]{1,60}[.]$" },
    verdict: { enum: ["pass", "fail"] },
  };
  const schema = { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
  return constrainedModel({ response_format: { type: "json_schema", json_schema: { name: "ruling", schema } } });
}
