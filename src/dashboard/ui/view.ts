import { createContext, useContext } from "hono/jsx";
import type { WorkspaceStatus } from "../../control/status.ts";
import type { WorkspaceSummary } from "../../control/workspaces.ts";
import type { Rejection } from "../../state/rejection.ts";
import type { Values } from "../http/form.ts";
import type { Visit } from "../http/visit.ts";

/** The form that a page is the answer to. */
export interface Submission {
  form: Values;
  rejection?: Rejection;
}

/** What every component may know without being told. */
export interface View {
  visit: Visit;
  /** These two are set on a workspace's pages. */
  state?: WorkspaceStatus;
  workspaces?: WorkspaceSummary[];
  notice?: { text: string; isCaution: boolean };
  submission?: Submission;
}

export const ViewContext = createContext<View | undefined>(undefined);

export function useView(): View {
  const view = useContext(ViewContext);
  if (!view) throw new Error("A page was rendered outside a screen.");
  return view;
}

export function useVisit(): Visit {
  return useView().visit;
}
