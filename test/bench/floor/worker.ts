// The least that a gateway which records its calls can do: one durable write, then a fetch. Each URL has an object.
import { DurableObject } from "cloudflare:workers";

export class Counter extends DurableObject {
  constructor(context, env) {
    super(context, env);
    context.storage.sql.exec("CREATE TABLE IF NOT EXISTS calls (seq INTEGER PRIMARY KEY, time INTEGER)");
  }

  count() {
    this.ctx.storage.sql.exec("INSERT INTO calls (time) VALUES (?)", Date.now());
  }
}

export default {
  async fetch(request, env) {
    const body = await request.text();
    if (!request.url.endsWith("?bare")) await env.COUNTERS.getByName(request.url).count();
    return fetch(env.SERVER_URL, { method: "POST", headers: request.headers, body });
  },
};
