/** The YAML form as a JSON Schema for editors, made of the same zod schemas that check it. */
import { z } from "zod";
import { httpAgentSchema } from "../../engine/adapters/http/adapter.ts";
import { scenarioSchema, variantSchema } from "../../engine/scenario/scenario.ts";
import { alwaysSchemaOf } from "../../engine/scoring/always/schema.ts";
import { stepsSchema } from "../../simulators/callers/script-steps.ts";
import { simulatedCallerSchema } from "../../simulators/callers/simulated.ts";
import { judgeSchema } from "../../simulators/judge.ts";
import { endpointSchema } from "../../simulators/live/options.ts";
import { modelStepSchema, scriptedOptionsSchema } from "../../simulators/models/scripted.ts";
import { toolResultsSchema } from "../../simulators/scripted-tool.ts";
import { judgeAgreementSchema } from "../labels/judge-agreement.ts";
import { playbackSchema } from "../logs/playback.ts";
import { packageModelSchema } from "./package-model.ts";

const codeReferenceSchema = z.string().describe("An export of a module, as ./file.ts#name");
const modelDataSchema = z.union([
  codeReferenceSchema,
  endpointSchema,
  packageModelSchema,
  scriptedOptionsSchema.catchall(z.array(modelStepSchema)),
]);

const checkDataSchema = z.union([codeReferenceSchema, judgeSchema.extend({ model: modelDataSchema })]);

const dataFieldSchemas = {
  agent: z.union([codeReferenceSchema, httpAgentSchema]),
  from: playbackSchema.optional(),
  caller: z.union([codeReferenceSchema, stepsSchema, simulatedCallerSchema.extend({ model: modelDataSchema })]),
  model: modelDataSchema.optional(),
  models: z.record(z.string(), modelDataSchema).optional(),
  agents: z.union([codeReferenceSchema, z.array(codeReferenceSchema)]).optional(),
  harness: codeReferenceSchema.optional(),
  state: z.union([codeReferenceSchema, z.record(z.string(), z.unknown())]).optional(),
  tools: z
    .union([codeReferenceSchema, z.record(z.string(), z.union([codeReferenceSchema, toolResultsSchema]))])
    .optional(),
  http: codeReferenceSchema.optional(),
  check: checkDataSchema.optional(),
  always: alwaysSchemaOf(codeReferenceSchema).optional(),
  scores: z.union([codeReferenceSchema, z.record(z.string(), checkDataSchema)]).optional(),
};

export function scenarioJsonSchema(): object {
  const variants = z.record(z.string(), variantSchema.extend(dataFieldSchemas).partial().nullable()).optional();
  const whole = scenarioSchema.extend({ ...dataFieldSchemas, variants, $schema: z.string().optional() });
  const labelled = judgeAgreementSchema.extend({ model: modelDataSchema, $schema: z.string().optional() });
  const one = z.union([whole, whole.partial().required({ name: true, basedOn: true }), labelled]);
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
