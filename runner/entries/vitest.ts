import { installWorldHooks } from "../../engine/world/scheduler.ts";

installWorldHooks();

export { type TestOptions, testScenario } from "../vitest/test-scenario.ts";
