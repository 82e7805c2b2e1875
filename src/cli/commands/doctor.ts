import type { CliCommand } from "../command.ts";
import type { DoctorOptions } from "../doctor/doctor.ts";
import { wholeNumber } from "../options.ts";

const DETAILS = `
It needs the admin token. It creates a scratch workspace, serves a small MCP server to it through a tunnel, calls
that as an agent, and deletes the workspace. It touches no other workspace, whatever --workspace says.`;

export function addDoctorCommand(program: CliCommand): void {
  program
    .command("doctor")
    .description("check that a running gateway enforces policies, limits and revocations, and measure its latency")
    .option("--timeout <seconds>", "how long the checks may take together", wholeNumber(1, 3600), 120)
    .addHelpText("after", DETAILS)
    .examples("wicket doctor --url https://mcp.example.com")
    .action(async (options: DoctorOptions) => (await import("../doctor/doctor.ts")).doctor(options));
}
