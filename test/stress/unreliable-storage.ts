// Runs inside the Worker. Makes KV and calls to objects fail now and then: before their effect, after it, or late.
import { seeded } from "./seeded.ts";

const ERRORS = [
  () => Object.assign(new Error("Durable Object is overloaded."), { overloaded: true }),
  () => Object.assign(new Error("Network connection lost."), { retryable: true }),
  () => new Error("internal error"),
];

/** `/faults?odds=` sets how often, and answers with the faults so far, by binding. */
export function wrap({ default: worker, ...classes }, { seed }) {
  const { happens, pick, below } = seeded(`${seed} storage`);
  const injected = {};
  let odds = 0;

  async function fail(binding, work) {
    const [when, error] = [pick(["before", "after", "late"]), pick(ERRORS)()];
    injected[binding] = (injected[binding] ?? 0) + 1;
    if (when === "late") return scheduler.wait(below(200)).then(work);
    if (when === "after") await work();
    throw error;
  }

  const unreliable = (binding, target) =>
    new Proxy(target, {
      get(_, method) {
        return (...args) => {
          const work = () => target[method](...args);
          if (method === "getByName") return unreliable(binding, work());
          return happens(odds) ? fail(binding, work) : work();
        };
      },
    });
  const shaky = (env) =>
    new Proxy(env, { get: (_, name) => (typeof env[name] === "object" ? unreliable(name, env[name]) : env[name]) });

  const onShakyGround = (Class) =>
    class extends Class {
      constructor(context, env) {
        super(context, shaky(env));
      }
    };

  return {
    ...Object.fromEntries(Object.entries(classes).map(([name, Class]) => [name, onShakyGround(Class)])),
    default: {
      fetch(request, env, context) {
        const { pathname, searchParams } = new URL(request.url);
        if (pathname !== "/faults") return worker.fetch(request, shaky(env), context);
        odds = Number(searchParams.get("odds"));
        return Response.json(injected);
      },
    },
  };
}
