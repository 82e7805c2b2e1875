import type { Screen } from "./http/screen.tsx";
import { signIn, signInByLink, signOut } from "./pages/sign-in.tsx";
import { home, workspaces } from "./pages/workspaces.tsx";

/** Every page. Where two paths match, the first wins. */
export const SCREENS: Screen[] = [...[signIn, signInByLink, signOut], ...[home, workspaces]];
