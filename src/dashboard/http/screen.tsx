import type { Hono } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import { cookieHeader, signedInAs } from "../../auth/session.ts";
import { readStatus } from "../../control/status.ts";
import { listWorkspaces } from "../../control/workspaces.ts";
import { discardBody } from "../../gateway/http/body.ts";
import type { Effect } from "../../policy/effect/effect.ts";
import type { Env } from "../../state/env.ts";
import { asRejection, type Rejection, STATUS_OF } from "../../state/rejection.ts";
import { ErrorPage, SessionEnded } from "../ui/error-pages.tsx";
import { CurrentPage, type FormSubmission, type PageContext } from "../ui/page-context.ts";
import { ACTION_FIELD, checkCsrfToken, checkIsFromHere, type FormValues, readForm } from "./form.ts";
import { redirect } from "./headers.ts";
import { noticeCookie, readNotice } from "./notice.ts";
import { PageRequest, withQuery } from "./page-request.ts";
import { checkReviewed, NeedsReview, originalForm, reviewPage } from "./review.tsx";

/** An action returns a notice to show after a redirect, a page (a preview or a new secret), or a response. */
export type ActionResult = { notice: string; isCaution?: boolean; to?: string } | JSX.Element | Response;

export type FormAction = (req: PageRequest, form: FormValues) => Promise<ActionResult>;

/** A page, and what its forms do. If an action is refused, the page is shown again with the cause and what was typed. */
export interface Screen {
  /** A parameter named `workspace` gives the page that workspace's navigation and banners. */
  path: string;
  /** Served without signing in. */
  isPublic?: true;
  show(req: PageRequest, submission?: FormSubmission): Promise<JSX.Element | Response>;
  actions?: Record<string, FormAction>;
}

export function mount(app: Hono<{ Bindings: Env }>, screen: Screen): void {
  app.on(screen.actions ? ["GET", "POST"] : ["GET"], screen.path, async (c) => {
    const signedIn = await signedInAs(c.req.raw, c.env, c.req.param("workspace"));
    const req = new PageRequest(c.req.raw, c.env, c.req.param(), signedIn);
    try {
      return await (c.req.method === "POST" ? act(screen, req) : show(screen, req));
    } catch (error) {
      return refuse(req, asRejection(error));
    }
  });
}

export function refuse(req: PageRequest, rejection: Rejection): Promise<Response> {
  return render(req, <ErrorPage rejection={rejection} />, STATUS_OF[rejection.code]);
}

async function show(screen: Screen, req: PageRequest, submission?: FormSubmission): Promise<Response> {
  if (!screen.isPublic && !req.signedIn) return redirect(withQuery("/sign-in", { next: req.here() }));
  const shown = await screen.show(req, submission);
  return shown instanceof Response ? shown : render(req, shown, 200, submission);
}

async function act(screen: Screen, req: PageRequest): Promise<Response> {
  if (!screen.isPublic && !req.signedIn) {
    await discardBody(req.request);
    checkIsFromHere(req.request);
    return html({ req }, <SessionEnded />, STATUS_OF.unauthorized);
  }
  const sent = await readForm(req.request, screen.isPublic ?? false);
  const action = new Map(Object.entries(screen.actions ?? {})).get(sent.text(ACTION_FIELD));
  if (!action) return redirect(req.here());

  const form = await originalForm(req, sent);
  let effect: Effect | undefined;
  req.observer = {
    review: (foreseen) => checkReviewed(sent, foreseen),
    report(made) {
      effect = made;
    },
  };
  let done: ActionResult;
  try {
    if (req.signedIn) await checkCsrfToken(sent, req.signedIn);
    done = await action(req, form);
  } catch (error) {
    if (error instanceof NeedsReview) return render(req, await reviewPage(req, form, error.effect), 200);
    return show(screen, req, { form, rejection: asRejection(error) });
  }
  if (done instanceof Response) return done;
  if (!("notice" in done)) return render(req, done, 200, { form });
  return redirect(done.to ?? req.here(), noticeCookie(req.request, done.notice, done.isCaution ?? false, effect));
}

/** Responds with a page. If it answers a form that was refused, the refusal's status replaces `status`. */
export async function render(
  req: PageRequest,
  page: JSX.Element,
  status: number,
  submission?: FormSubmission,
): Promise<Response> {
  const { request, workspace, signedIn } = req;
  // The page goes out without its navigation if that cannot be read: it may hold a key that is shown only once.
  const [state, { workspaces = [] } = {}] =
    workspace && signedIn
      ? await Promise.all([req.may(readStatus) ? req.run(readStatus) : undefined, req.run(listWorkspaces)]).catch(
          () => [],
        )
      : [];
  // A page that refreshes itself must not use up the notice that is meant for the next one.
  const notice = signedIn && !request.headers.has("wicket-refresh") ? readNotice(request) : undefined;
  const rejection = submission?.rejection;
  const response = html(
    { req, state, workspaces, notice, submission },
    page,
    rejection ? STATUS_OF[rejection.code] : status,
  );
  if (notice) response.headers.append("set-cookie", cookieHeader(request, "notice", "", 0));
  return response;
}

/** Components are synchronous, so no two requests ever share the context. */
function html(context: PageContext, page: JSX.Element, status: number): Response {
  const markup = <CurrentPage.Provider value={context}>{page}</CurrentPage.Provider>;
  return new Response(`<!doctype html>${markup}`, { status, headers: { "content-type": "text/html; charset=utf-8" } });
}
