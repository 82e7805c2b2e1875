import { cloudflareTest } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";

const bindings = {
  ADMIN_TOKEN: "admin-token-for-tests",
  SEALING_KEY: "sealing-key-for-tests-0123456789abcdef",
  ALLOW_PRIVATE_URLS: "loopback",
};

export default defineConfig({
  test: {
    // The tests mostly wait. On two cores the default is one worker, which takes over twice as long.
    maxWorkers: 3,
    onConsoleLog: (text) => !text.includes("oidc-provider WARNING"),
    projects: [
      // The pure folders, in Node.
      {
        test: {
          name: "unit",
          include: ["test/{text,memory,json,policy,risk,mcp,security,upstream}/**/*.test.ts"],
          setupFiles: "bin/lib/polyfills.js",
          testTimeout: 30_000,
        },
      },
      // Inside workerd, where a test can move the clock and reach into an object.
      {
        plugins: [
          cloudflareTest({
            main: "./src/index.ts",
            wrangler: { configPath: "./wrangler.toml" },
            miniflare: { bindings },
          }),
        ],
        // The dashboard's assets are text, as in the build.
        resolve: { alias: [{ find: /(\.css|\.served\.js)$/, replacement: "$1?raw" }] },
        test: { name: "workerd", include: ["test/state/**/*.test.ts"], css: true, testTimeout: 60_000 },
      },
      // From outside, against the gateway as `npm start` runs it.
      {
        test: {
          name: "e2e",
          include: ["test/{e2e,api,cli,dashboard}/**/*.test.ts"],
          globalSetup: "test/support/shared-gateway.ts",
          setupFiles: "bin/lib/polyfills.js",
          testTimeout: 90_000,
          hookTimeout: 90_000,
        },
      },
    ],
  },
});
