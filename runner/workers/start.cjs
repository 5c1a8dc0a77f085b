/** The first code that a worker runs. It prepares V8, before anything else is compiled. */
const { setFlagsFromString } = require("node:v8");

// The heap has its sizes by now. While any flag is off its default, V8 rejects the compiled code of Node's own modules.
for (const flag of process.argv.splice(2)) setFlagsFromString(flag.replace(/\d+$/, "0"));
require("node:module").enableCompileCache?.();
// `require` loads a graph of ES modules in one go, in about two thirds of the time that `import` takes.
require("./main.js");
