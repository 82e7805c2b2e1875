import type { MiddlewareHandler } from "hono";
import { REDIRECT_SCHEMES } from "../../auth/oauth/redirects.ts";
import { contentSecurityPolicy } from "../http/headers.ts";

/** Loosens two headers on the way through `/authorize`, the sign-in that precedes it included. */
export const letClientReturn: MiddlewareHandler = async (context, next) => {
  await next();
  const { req, res } = context;
  if (req.path !== "/authorize" && !(req.path === "/sign-in" && req.query("next")?.startsWith("/authorize?"))) return;
  // A browser holds every redirect after a form to `form-action`, and a client's callback may redirect again.
  res.headers.set("content-security-policy", contentSecurityPolicy(REDIRECT_SCHEMES));
  // A client that opened this in a pop-up hears back through its opener.
  res.headers.set("cross-origin-opener-policy", "unsafe-none");
};
