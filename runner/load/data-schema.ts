/** The YAML form as a JSON Schema for editors, made of the same zod schemas that check it. */
import { z } from "zod";
import { httpAgentSchema } from "../../engine/adapters/http/adapter.ts";
import { scenarioSchema, variantSchema } from "../../engine/scenario/scenario.ts";
import { stepsSchema } from "../../simulators/callers/script-steps.ts";
import { simulatedCallerSchema } from "../../simulators/callers/simulated.ts";
import { judgeSchema } from "../../simulators/judge.ts";
import { endpointSchema } from "../../simulators/live/options.ts";
import { modelStepSchema, scriptedOptionsSchema } from "../../simulators/models/scripted.ts";

const code = z.string().describe("An export of a module, as ./file.ts#name");
const model = z.union([code, endpointSchema, scriptedOptionsSchema.catchall(z.array(modelStepSchema))]);

const asData = {
  agent: z.union([code, httpAgentSchema]),
  caller: z.union([code, stepsSchema, simulatedCallerSchema.extend({ model })]),
  model: model.optional(),
  agents: z.union([code, z.array(code)]).optional(),
  harness: code.optional(),
  state: z.union([code, z.record(z.string(), z.unknown())]).optional(),
  tools: z.union([code, z.record(z.string(), code)]).optional(),
  http: code.optional(),
  check: z.union([code, judgeSchema.extend({ model })]).optional(),
  always: code.optional(),
};

export function scenarioJsonSchema(): object {
  const variants = z.record(z.string(), variantSchema.extend(asData).partial().nullable()).optional();
  const whole = scenarioSchema.extend({ ...asData, variants, $schema: z.string().optional() });
  const one = z.union([whole, whole.partial().required({ name: true, basedOn: true })]);
  return z.toJSONSchema(z.union([one, z.array(one)]).meta({ title: "An Offbook scenario, or a list of them" }), {
    io: "input",
    target: "draft-7",
    reused: "ref",
    unrepresentable: "any",
    // A RegExp or a function cannot be written in YAML, and as "anything" it would excuse every mistake beside it.
    override({ zodSchema, jsonSchema }) {
      if (zodSchema._zod.def.type === "custom") jsonSchema.not = {};
    },
  });
}
