import { testScenario } from "offbook/vitest";
import starter from "./scenarios/desk.scenario.ts";

testScenario(starter);
