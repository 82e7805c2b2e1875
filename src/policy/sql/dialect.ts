export const DIALECTS = { postgres: "PostgreSQL", mysql: "MySQL", sqlite: "SQLite" };

export type Dialect = keyof typeof DIALECTS;

/** Servers fold only ASCII letters. `toLowerCase` alone would also turn the Kelvin sign into a k. */
export function foldCase(name: string): string {
  return /[\x80-\uffff]/.test(name) ? name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase()) : name.toLowerCase();
}
