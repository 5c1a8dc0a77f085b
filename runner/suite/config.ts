export { readConfig } from "../run/config.ts";
