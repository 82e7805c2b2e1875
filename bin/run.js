// What the npm scripts go through: `node bin/run.js COMMAND ARGS` sets up what is missing, then runs COMMAND.
import { runWithToolchain } from "./lib/setup.js";

const [command, ...args] = process.argv.slice(2);
runWithToolchain(command, args);
