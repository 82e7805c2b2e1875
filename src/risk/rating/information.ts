import { wordSet } from "../../text/strings.ts";
import { singular } from "../words.ts";

/** Nouns for a status. An ambiguous verb before one may be a noun too: "build status", "test results". */
const STATES = wordSet(`info information status stat statistic detail overview history log metric usage health version
  metadata doc documentation guide guidance instruction result count progress hierarchy number`);

/** Nouns for information. A tool that is named after one returns it. */
const INFORMATION =
  wordSet(`${[...STATES].join(" ")} summary healthcheck schema help reference example tutorial practice
  bestpractice tree report price pricing quote rate balance weather forecast news trend insight analytic analysis
  recommendation suggestion explanation definition description capability catalog directory inventory listing total
  breakdown comparison ranking leaderboard timeline feed availability diagnostic property topology lineage dependency
  coverage activity uptime faq changelog about fact indicator ticker profile context cost time date timeseries
  distance distribution digest brief transcript headline financial fundamental earning holding orderbook sentiment
  performance latency glossary cheatsheet readme identity standing chart kpi meta`);

export function isInformation(word = ""): boolean {
  return INFORMATION.has(singular(word));
}

export function endsInInformation(words: string[]): boolean {
  return isInformation(words.at(-1));
}

export function isState(word = ""): boolean {
  return STATES.has(singular(word));
}
