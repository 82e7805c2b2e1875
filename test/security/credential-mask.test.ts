import { expect, test } from "vitest";
import { CredentialMask, displayUrl } from "../../src/security/credential-mask.ts";

const KEY = "k3y0123456789abcdefghij";

test.each([`?${KEY}`, `?${KEY}==`, `?key=${KEY}+a%2fb`, `/${KEY}%3D/mcp`])(
  "a key in the URL stays hidden: %s",
  (rest) => {
    const url = `https://server.example${rest}`;
    const echoes = [url, decodeURIComponent(url)].map((echo) => new CredentialMask(url, {}).text(echo));
    expect([displayUrl(url), ...echoes].filter((text) => text.includes(KEY))).toEqual([]);
  },
);

test("the ordinary parts of a URL are shown, and are left alone in results", () => {
  const url = "https://server.example/v1/mcp?region=eu&debug";
  expect(displayUrl(url)).toBe("https://server.example/v1/mcp?region=[redacted]&debug=[redacted]");
  expect(new CredentialMask(url, {}).text(url)).toBe(url);
});
