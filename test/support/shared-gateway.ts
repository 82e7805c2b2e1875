import { startGateway } from "./gateway.ts";
import { startStrict } from "./strict-gateway.ts";

/** One gateway serves every end-to-end test. Each test keeps to workspaces of its own. */
export default async function setup(project) {
  const { url, adminToken, state, stop } = await (process.env.WICKET_TEST_STRICT ? startStrict() : startGateway());
  project.provide("gateway", { url, adminToken, state });
  return stop;
}
