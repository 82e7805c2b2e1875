import { startForTest } from "./strict-gateway.ts";

/** One gateway serves every end-to-end test. Each test keeps to workspaces of its own. */
export default async function setup(project) {
  const { url, adminToken, state, stop } = await startForTest();
  project.provide("gateway", { url, adminToken, state });
  return stop;
}
