import { expect, test } from "vitest";
import { checkUrl, UrlRefused } from "../../src/security/outbound.ts";

// Only `checkUrl` is called here, and it sends nothing.
const LOOPBACK = [
  "http://127.0.0.1:8/",
  "https://localhost/",
  "https://a.localhost./",
  "https://[::1]/",
  "https://2130706433/",
  "https://0x7f.1/",
  "https://[::ffff:127.0.0.1]/",
];
const PRIVATE = [
  ...[
    "http://example.com/",
    "https://10.0.0.1/",
    "https://192.168.1.1/",
    "https://172.16.0.1/",
    "https://169.254.0.1/",
    "https://100.64.0.1/",
  ],
  ...[
    "https://0.0.0.0/",
    "https://[::]/",
    "https://[fd00::1]/",
    "https://[fe80::1]/",
    "https://[::ffff:10.0.0.1]/",
    "https://[64:ff9b::a00:1]/",
  ],
  ...["https://intranet/", "https://db.internal/", "https://printer.local./"],
];

const passes = (reach) => (url) => {
  try {
    return Boolean(checkUrl(url, { reach }));
  } catch (error) {
    expect(error).toBeInstanceOf(UrlRefused);
    return false;
  }
};

test("only public HTTPS passes, unless the operator opts out", () => {
  const all = ["https://example.com/mcp", ...LOOPBACK, ...PRIVATE];
  expect(all.filter(passes("public"))).toEqual(["https://example.com/mcp"]);
  expect(all.filter(passes("loopback"))).toEqual(["https://example.com/mcp", ...LOOPBACK]);
  expect(all.filter(passes("all"))).toEqual(all);
});

test("other schemes and credentials in the URL never pass, and no message repeats a path", () => {
  expect(
    ["file:///etc/hosts", "ftp://example.com/", "https://user:pass@example.com/", "//example.com", ""].filter(
      passes("all"),
    ),
  ).toEqual([]);
  expect(() => checkUrl("http://example.com/secret-path", { reach: "public" })).toThrow(
    /^(?!.*secret-path).*not HTTPS/,
  );
});

test("an origin of the gateway never passes, however it is spelt", () => {
  const guard = { reach: "all", ownOrigins: ["https://wicket.example"] };
  expect(() => checkUrl("HTTPS://Wicket.Example:443/mcp/a", guard)).toThrow(/the gateway itself/);
  expect(checkUrl("https://wicket.example:8443/", guard).port).toBe("8443");
});
