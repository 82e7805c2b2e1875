const GATEWAY_SECRETS = ["WICKET_TOKEN", "WICKET_CLIENT_SECRET", "ADMIN_TOKEN", "SEALING_KEY", "SEALING_KEY_PREVIOUS"];

/** An environment variable that someone else's file or program must not get. Windows ignores the case of a name. */
export function isGatewaySecret(variable: string): boolean {
  return GATEWAY_SECRETS.includes(variable.toUpperCase());
}
