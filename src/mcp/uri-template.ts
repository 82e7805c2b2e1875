const EXPRESSION = /\{([+#./;?&]?)([^{}]*)\}/g;
const VARIABLE = /^([^:*]*)(?::(\d+))?/;

/** What RFC 6570 puts before an expression's first value, and between its values. */
const OPERATORS: Record<string, { first: string; between: string; isNamed?: true }> = {
  "#": { first: "#", between: "," },
  ".": { first: ".", between: "." },
  "/": { first: "/", between: "/" },
  ";": { first: ";", between: ";", isNamed: true },
  "?": { first: "?", between: "&", isNamed: true },
  "&": { first: "&", between: "&", isNamed: true },
};

/** Expands a URI template as far as its values are known, without encoding them. The others stay, as `{name}`. */
export function fillTemplate(template: string, lookUp: (name: string) => string | undefined): string {
  return template.replace(EXPRESSION, (_, operator: string, variables: string) => {
    const { first = "", between = ",", isNamed } = OPERATORS[operator] ?? {};
    const values = variables.split(",").map((variable) => {
      const [, name = "", length = Infinity] = VARIABLE.exec(variable) ?? [];
      const value = lookUp(name)?.slice(0, Number(length)) ?? `{${name}}`;
      return isNamed ? `${name}=${value}` : value;
    });
    return first + values.join(between);
  });
}
