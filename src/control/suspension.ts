import { agentOf } from "../state/agent/agent.ts";
import { Rejection } from "../state/rejection.ts";
import { updateAgent } from "./agents.ts";
import { flag, inputOf, text } from "./inputs.ts";
import { workspaceOperation } from "./operation.ts";

export const suspendAgent = workspaceOperation({
  summary: "Suspends an agent. With cancel, it also ends the calls that are running, and says how many.",
  role: "admin",
  audit: "agent.cancel",
  input: inputOf({ agent: text, cancel: flag.optional() }),
  async run(context, { agent: id, cancel }) {
    const { env, act, store, workspace } = context;
    // The suspension comes first, so that no new call can start behind the cancel.
    const agent = await updateAgent.perform(context, workspace.name, { agent: id, suspended: true });
    if (!cancel) return { ...agent, calls: null };
    // Cloudflare places an object near its first caller, for good. So an agent that never connected is not asked.
    if (!(await store.agents.connected()).includes(agent.id))
      return { ...agent, calls: { cancelled: 0, unconfirmed: 0 } };
    const { cancelled, unconfirmed } = await agentOf(env, agent.id)
      .cancelRunning()
      .catch(() => {
        throw new Rejection(
          "conflict",
          "The agent is suspended, but its running calls could not be reached. Try again.",
        );
      });
    await store.workspace.record(act, agent.id, { cancelled, unconfirmed });
    return { ...agent, calls: { cancelled, unconfirmed } };
  },
});
