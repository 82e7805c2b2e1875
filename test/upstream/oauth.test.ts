import { expect, test } from "vitest";
import { clientDocumentAt, introduce } from "../../src/upstream/oauth/client.ts";
import { beginAuthorization } from "../../src/upstream/oauth/grant.ts";

// Neither function sends anything on these paths.
const GATEWAY = "https://wicket.example";
const metadata = {
  issuer: "https://login.example",
  authorization_endpoint: "https://login.example/authorize",
  response_types_supported: ["code"],
  code_challenge_methods_supported: ["S256"],
  client_id_metadata_document_supported: true,
};

test("a gateway on HTTPS names itself by its metadata document, and one on loopback cannot", async () => {
  const document = clientDocumentAt(GATEWAY);
  expect(document).toMatchObject({
    client_id: `${GATEWAY}/oauth/client.json`,
    redirect_uris: [`${GATEWAY}/oauth/callback`],
    application_type: "web",
  });
  expect(await introduce({ metadata }, undefined, GATEWAY, { reach: "public" })).toEqual({
    issuer: metadata.issuer,
    client_id: document.client_id,
  });
  await expect(introduce({ metadata }, undefined, "http://127.0.0.1:8787", { reach: "loopback" })).rejects.toThrow(
    /give its client_id/,
  );
});

test.each([
  [{ code_challenge_methods_supported: undefined }, /PKCE/],
  [{ code_challenge_methods_supported: ["plain"] }, /PKCE/],
  [{ authorization_endpoint: "javascript:alert(1)" }, /sign-in page cannot be used/],
  [{ authorization_endpoint: "http://login.example/authorize" }, /not HTTPS/],
])("a sign-in does not begin with %j", async (changes, cause) => {
  const terms = {
    metadata: { ...metadata, ...changes },
    client: { client_id: "c" },
    resource: "https://server.example",
  };
  await expect(beginAuthorization(terms, `${GATEWAY}/oauth/callback`, "state", { reach: "public" })).rejects.toThrow(
    cause,
  );
});
