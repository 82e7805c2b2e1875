// The rules of wrangler.toml turn these into text.
declare module "*.css" {
  const text: string;
  export default text;
}

declare module "*.served.js" {
  const text: string;
  export default text;
}
