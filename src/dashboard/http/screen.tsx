import type { Hono } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import { cookieHeader, readCookie, signedInAs } from "../../auth/session.ts";
import { readStatus } from "../../control/status.ts";
import { listWorkspaces } from "../../control/workspaces.ts";
import { clip } from "../../json/text.ts";
import type { Env } from "../../state/env.ts";
import { asRejection, type Rejection, STATUS_OF } from "../../state/rejection.ts";
import { ErrorPage, SessionEnded } from "../ui/error-pages.tsx";
import { type Submission, type View, ViewContext } from "../ui/view.ts";
import { ACTION_FIELD, checkCsrfToken, readForm, type Values } from "./form.ts";
import { redirect } from "./headers.ts";
import { Visit, withQuery } from "./visit.ts";

/** Starts a notice that is not all good news. It travels to the next page in a cookie. */
const CAUTION = "!";

/** What an action ends in: a change that is made, a page to show (a preview, or a new secret), or a response. */
export type Done = { notice: string; isCaution?: boolean; to?: string } | { page: JSX.Element } | Response;

export type Action = (visit: Visit, form: Values) => Promise<Done>;

/** A page, and what its forms do. If an action is refused, the page is shown again with the cause and what was typed. */
export interface Screen {
  /** A parameter named `workspace` gives the page that workspace's navigation and banners. */
  path: string;
  /** Served without signing in. */
  isPublic?: true;
  show(visit: Visit, submission?: Submission): Promise<{ page: JSX.Element; status?: number } | Response>;
  actions?: Record<string, Action>;
}

export function mount(app: Hono<{ Bindings: Env }>, screen: Screen): void {
  app.on(screen.actions ? ["GET", "POST"] : ["GET"], screen.path, async ({ req, env }) => {
    const visit = new Visit(req.raw, env, req.param(), await signedInAs(req.raw, env, req.param("workspace")));
    try {
      return await (req.method === "POST" ? act(screen, visit) : show(screen, visit));
    } catch (error) {
      return refuse(visit, asRejection(error));
    }
  });
}

export function refuse(visit: Visit, rejection: Rejection): Promise<Response> {
  return render(visit, <ErrorPage rejection={rejection} />, STATUS_OF[rejection.code]);
}

async function show(screen: Screen, visit: Visit, submission?: Submission): Promise<Response> {
  if (!screen.isPublic && !visit.signedIn) return redirect(withQuery("/sign-in", { next: visit.here() }));
  const shown = await screen.show(visit, submission);
  if (shown instanceof Response) return shown;
  return render(
    visit,
    shown.page,
    submission?.rejection ? STATUS_OF[submission.rejection.code] : (shown.status ?? 200),
    submission,
  );
}

async function act(screen: Screen, visit: Visit): Promise<Response> {
  const form = await readForm(visit.request);
  if (!screen.isPublic && !visit.signedIn) return html({ visit }, <SessionEnded />, STATUS_OF.unauthorized);
  const name = form.text(ACTION_FIELD);
  const action = new Map(Object.entries(screen.actions ?? {})).get(name);
  if (!action) return redirect(visit.here());

  let done: Done;
  try {
    if (visit.signedIn) await checkCsrfToken(form, visit.signedIn);
    done = await action(visit, form);
  } catch (error) {
    return show(screen, visit, { form, rejection: asRejection(error) });
  }
  if (done instanceof Response) return done;
  if ("page" in done) return render(visit, done.page, 200, { form });
  const notice = (done.isCaution ? CAUTION : "") + clip(done.notice.toWellFormed(), 400);
  return redirect(done.to ?? visit.here(), cookieHeader(visit.request, "notice", notice, 30));
}

async function render(visit: Visit, page: JSX.Element, status: number, submission?: Submission): Promise<Response> {
  const { request, workspace, signedIn } = visit;
  // The page goes out without its navigation if that cannot be read: it may hold a key that is shown only once.
  const [state, { workspaces = [] } = {}] =
    workspace && signedIn ? await Promise.all([visit.run(readStatus), visit.run(listWorkspaces)]).catch(() => []) : [];
  // A page that refreshes itself must not use up the notice that is meant for the next one.
  const text = signedIn && !request.headers.has("wicket-refresh") ? readCookie(request, "notice") : undefined;
  const isCaution = text?.startsWith(CAUTION) ?? false;
  const notice = text ? { text: text.slice(isCaution ? CAUTION.length : 0), isCaution } : undefined;
  const response = html({ visit, state, workspaces, notice, submission }, page, status);
  if (notice) response.headers.append("set-cookie", cookieHeader(request, "notice", "", 0));
  return response;
}

/** Components are synchronous, so no two requests ever share the context. */
function html(view: View, page: JSX.Element, status: number): Response {
  const markup = <ViewContext.Provider value={view}>{page}</ViewContext.Provider>;
  return new Response(`<!doctype html>${markup}`, { status, headers: { "content-type": "text/html; charset=utf-8" } });
}
