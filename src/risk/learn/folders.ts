import type { Path } from "../../policy/syntax/path.ts";
import { holdsToken } from "./copyable.ts";
import type { Room } from "./room.ts";

const MAX_FOLDERS = 12;
/** With more names than this directly in a folder, the whole folder is allowed. */
const MAX_NAMES_IN_FOLDER = 4;
const MAX_DEPTH = 8;
const BYTES_PER_FOLDER = 250;
const PLAIN_NAME = /^(?:[\p{L}\p{M}\p{N}_.@+() -]{0,63}[\p{L}\p{M}\p{N}_)]|[a-z]\$)$/iu;
const FILE_NAME = /.\.[a-z\d]{1,5}$/i;

/** The names that were seen in a folder. Undefined once all of it is allowed. */
interface Folder {
  names: Map<string, Folder> | undefined;
}

/** The few folders that hold all the paths of an argument. None of them is ever a root or a whole drive. */
export class Folders {
  /** By how the root is written: `/`, `C:\` or `\\server\`. */
  private readonly roots = new Map<string, Folder>();

  /** False if no such folders can hold this path too. */
  add({ kind, names }: Path, room: Room): boolean {
    const [first = "", ...rest] = names;
    if (kind === "unc" && !isPlain(first)) return false;
    const start = { posix: "/", drive: `${first.toUpperCase()}\\`, unc: `\\\\${first}\\` }[kind];
    const root = folderIn(this.roots, start, MAX_FOLDERS, room);
    if (!root) return false;
    let folder = root;
    for (const name of (kind === "posix" ? names : rest).slice(0, MAX_DEPTH)) {
      if (!folder.names) return true;
      const most = folder === root ? MAX_FOLDERS : MAX_NAMES_IN_FOLDER;
      const next = folder.names.get(name) ?? (isPlain(name) && folderIn(folder.names, name, most, room));
      if (!next) break;
      folder = next;
    }
    folder.names = undefined;
    return folder !== root;
  }

  /** As deep as a short list allows. Undefined if even the topmost folders are too many. */
  list(): string[] | undefined {
    for (let depth = MAX_DEPTH; depth > 0; depth--) {
      const folders = [...this.roots].flatMap(([start, { names = new Map<string, Folder>() }]) =>
        [...names].flatMap(([name, folder]) => pathsIn(folder, start + name, start.slice(-1), depth - 1)),
      );
      if (folders.length <= MAX_FOLDERS) return folders.sort();
    }
    return undefined;
  }
}

function isPlain(name: string): boolean {
  return PLAIN_NAME.test(name) && !holdsToken(name);
}

function folderIn(parent: Map<string, Folder>, name: string, most: number, room: Room): Folder | undefined {
  if (parent.has(name) || parent.size === most) return parent.get(name);
  const kept = room.keep(name, BYTES_PER_FOLDER);
  return kept === undefined ? undefined : parent.set(kept, { names: new Map() }).get(kept);
}

/** Two files stand for their folder. One does not, or reading /etc/app.conf would open all of /etc. */
function pathsIn({ names }: Folder, path: string, separator: string, depth: number): string[] {
  const inside = [...(names ?? [])];
  const files = inside.filter(([name, folder]) => !folder.names && FILE_NAME.test(name));
  if (!names || depth === 0 || files.length > 1) return [path];
  return inside.flatMap(([name, folder]) => pathsIn(folder, path + separator + name, separator, depth - 1));
}
