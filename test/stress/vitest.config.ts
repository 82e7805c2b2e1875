// `npm run stress`. It has two more forms, `-- --mode short` and `-- --mode long`. STRESS_SEED chooses other faults.
import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  test: {
    include: ["test/stress/*.test.ts"],
    setupFiles: "bin/lib/polyfills.js",
    provide: { mode, seed: Number(process.env.STRESS_SEED ?? 1) },
    fileParallelism: false,
    reporters: "verbose",
    testTimeout: mode === "long" ? 3_600_000 : 600_000,
    hookTimeout: 90_000,
  },
}));
