// For `startWrapped`: every call from the Worker to an Agent object takes longer by a delay that a route sets.
export function wrap({ default: worker }) {
  let [delayMs, requests] = [0, 0];
  const far = (stub) =>
    new Proxy(stub, {
      get:
        (_, method) =>
        async (...args) => {
          requests++;
          await scheduler.wait(Math.floor(delayMs / 2));
          const answer = await stub[method](...args);
          await scheduler.wait(Math.ceil(delayMs / 2));
          return answer;
        },
    });

  function fetch(request, env, context) {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname !== "/far-objects")
      return worker.fetch(request, { ...env, AGENTS: { getByName: (id) => far(env.AGENTS.getByName(id)) } }, context);
    delayMs = Number(searchParams.get("ms"));
    return Response.json(requests);
  }
  return { default: { fetch } };
}
