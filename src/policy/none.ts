/** Stands for every list that is empty. Most of a policy's are, and it can have half a million. Never add to it. */
export const NONE: never[] = [];
