import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { listenOnLoopback } from "./loopback.ts";
import { visitor } from "./oauth.ts";
import { startForTest } from "./strict-gateway.ts";

const AUDIENCE = "audience-tag";

/** A gateway that trusts a key server on loopback in place of Cloudflare Access. */
export async function startWithAccess() {
  const { publicKey, privateKey } = await generateKeyPair("RS256");
  const keys = [{ ...(await exportJWK(publicKey)), kid: "rsa" }];
  const team = await listenOnLoopback((_, response) => response.end(JSON.stringify({ keys })));
  const gateway = await startForTest({ env: { ACCESS_TEAM_DOMAIN: team.origin, ACCESS_AUD: AUDIENCE } });

  /** Its time has a fraction, so that each token is newer than the last. */
  const sign = (email, groups, changes) =>
    new SignJWT({ email, custom: { groups }, iat: Date.now() / 1000, ...changes })
      .setProtectedHeader({ alg: "RS256", kid: "rsa" })
      .setIssuer(team.origin)
      .setAudience(AUDIENCE)
      .setExpirationTime("1h")
      .sign(privateKey);

  return {
    gateway,
    sign,
    /** A browser in which this person has just signed in. */
    browserOf: async (...person) => visitor({ "cf-access-jwt-assertion": await sign(...person) }),
    stop: () => Promise.all([gateway.stop(), team.close()]),
  };
}

/** Consents in a browser that is signed in, and returns the client's tokens. */
export async function connectIn(browser, client) {
  const consented = await (await browser.open(client.authorizeUrl())).press("allow");
  return client.redeem(consented.leftFor.searchParams.get("code"));
}
