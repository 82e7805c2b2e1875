import type { JSX } from "hono/jsx/jsx-runtime";
import { decideApproval } from "../../control/approvals.ts";
import { MAX_COUNTED_APPROVALS, type WorkspaceStatus } from "../../control/status.ts";
import { assetUrl } from "../assets/assets.ts";
import { withQuery } from "../http/page-request.ts";
import { Badge } from "./badges.tsx";
import { LinkButton, TabLink } from "./blocks.tsx";
import { ActionButton } from "./forms.tsx";
import { usePage, useRequest } from "./page-context.ts";
import { Text } from "./text.tsx";

const PUBLIC_PAGES = { "/tools": "Catalogue", "/attacks": "Attacks" };

/** The menu is on every page, and the owner may have any number of workspaces. */
const MAX_IN_MENU = 20;

const SECTIONS = [
  { "": "Overview", tools: "Tools", policy: "Policy", approvals: "Approvals", activity: "Activity" },
  { servers: "Servers", agents: "Agents", members: "Members", webhooks: "Webhooks" },
  { audit: "Audit trail", settings: "Settings", me: "Your page" },
];

export function TopBar(): JSX.Element {
  const { req, state, workspaces = [] } = usePage();
  const { operator } = req.signedIn ?? {};
  const { pathname } = req.url;
  const isOwner = operator?.role === "owner";
  return (
    <header class="topbar">
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <a class="brand" href="/">
        <img src={assetUrl("icon.svg")} alt="" width="22" height="22" />
        Wicket
      </a>
      {(state || workspaces.length > 1) && (
        <details class="menu">
          <summary>{req.workspace}</summary>
          <div>
            {(isOwner ? workspaces.slice(0, MAX_IN_MENU) : workspaces).map(({ id }) => (
              <a href={`/w/${id}`}>{id}</a>
            ))}
            {isOwner && <a href="/workspaces">All workspaces…</a>}
          </div>
        </details>
      )}
      <nav aria-label="Reference">
        {Object.entries(PUBLIC_PAGES).map(([href, label]) => (
          <TabLink href={href} label={label} isCurrent={pathname.startsWith(href)} />
        ))}
      </nav>
      {operator && (
        <details class="menu">
          <summary>
            <Text value={operator.name} />
          </summary>
          <div>
            <p>{operator.role === "owner" ? "Owner of this gateway" : `Role: ${operator.role}`}</p>
            {req.signedIn?.viaAccess ? (
              <>
                <a href={withQuery("/sign-in", { next: req.here() })}>Sign in with a token</a>
                <a href="/cdn-cgi/access/logout">Sign out</a>
              </>
            ) : (
              <ActionButton action="sign-out" to="/sign-out">
                Sign out
              </ActionButton>
            )}
          </div>
        </details>
      )}
      {!operator && !pathname.startsWith("/sign-") && (
        <LinkButton href={withQuery("/sign-in", { next: req.here() })}>Sign in</LinkButton>
      )}
    </header>
  );
}

export function Sidebar({ state }: { state: WorkspaceStatus }): JSX.Element {
  const req = useRequest();
  const pending = req.may(decideApproval) ? state.pending_for_you : state.pending_approvals;
  const current = req.url.pathname.split("/")[3] ?? "";
  const waiting = (
    <span id="waiting" data-live>
      {pending > 0 && <Badge tone="info">{pending < MAX_COUNTED_APPROVALS ? pending : `${pending - 1}+`}</Badge>}
    </span>
  );
  return (
    <nav class="sidebar" aria-label="Workspace">
      {SECTIONS.map((group, index) => [
        index > 0 && <hr />,
        Object.entries(group).map(([section, label]) => (
          <TabLink
            href={req.link(section && `/${section}`)}
            label={[label, section === "approvals" && waiting]}
            isCurrent={section === current}
          />
        )),
      ])}
    </nav>
  );
}
