export const MINUTE_MS = 60_000;
export const HOUR_MS = 3_600_000;
export const DAY_MS = 86_400_000;

export const INTERVAL_MS = { minute: MINUTE_MS, hour: HOUR_MS, day: DAY_MS };
