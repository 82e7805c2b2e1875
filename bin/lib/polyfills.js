// The code in src is written for workerd, and Node 20 lacks some of what it uses.
import { createRequire } from "node:module";

const MISSING_FROM_NODE_20 = [
  "es/iterator",
  "modules/es.object.group-by",
  "modules/es.map.group-by",
  "modules/es.promise.with-resolvers",
];

if (!("Iterator" in globalThis)) {
  const require = createRequire(import.meta.url);
  for (const name of MISSING_FROM_NODE_20) require(`core-js/${name}`);
}

// core-js would replace the whole class to add this.
URL.parse ??= (text, base) => (URL.canParse(text, base) ? new URL(text, base) : null);
