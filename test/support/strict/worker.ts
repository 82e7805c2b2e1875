// Runs inside the Worker, around the product. docs/strict-mode.md says what it imposes.
import { setFaults } from "./faults.ts";
import { wrapGlobals } from "./globals.ts";
import { Invocation } from "./invocation.ts";
import { strictKv } from "./kv.ts";
import { countRequest, readMeter } from "./meter.ts";
import { restartAll, strictClass, strictNamespace } from "./objects.ts";

const CONTROLS = {
  "/strict/meter": readMeter,
  "/strict/faults": setFaults,
  "/strict/restart": restartAll,
  "/strict/call": ([binding, name, method, ...args], env) => env[binding].getByName(name)[method](...args),
};

let wrapped;

function strictEnv(env) {
  const strictBinding = (name, value) => {
    if (typeof value !== "object") return value;
    return "getByName" in value ? strictNamespace(name, value) : strictKv(name, value);
  };
  wrapped ??= Object.fromEntries(Object.entries(env).map(([name, value]) => [name, strictBinding(name, value)]));
  return wrapped;
}

export function wrap({ default: worker, ...classes }) {
  wrapGlobals();
  return {
    ...Object.fromEntries(Object.entries(classes).map(([name, Real]) => [name, strictClass(name, Real, strictEnv)])),
    default: {
      fetch(request, env, context) {
        const control = CONTROLS[new URL(request.url).pathname];
        if (control) return request.json().then(async (given) => Response.json(await control(given, env)));
        countRequest();
        const invocation = new Invocation(request.headers.get("strict-location") ?? undefined);
        return invocation.run(() => worker.fetch(request, strictEnv(env), context));
      },
    },
  };
}
