import { wordSet } from "../../text/strings.ts";
import { wordsOfName } from "../words.ts";
import type { ToolAction } from "./act.ts";
import { endsInInformation } from "./information.ts";
import type { Input } from "./inputs.ts";
import { actsOfName } from "./name.ts";

const MAX_CHOICES = 100;
const SELECTORS = wordSet("action operation op method command subcommand verb mode cmd");

/** What a tool with several actions can be told to do, by the choices of a parameter such as `action`. */
export function actsOfChoices(parameters: Input[]): ToolAction[] {
  return parameters
    .filter(
      ({ name, choices, isNested }) => choices.length > 0 && !isNested && SELECTORS.has(wordsOfName(name).at(-1) ?? ""),
    )
    .flatMap(({ name, choices }) =>
      choices.slice(0, MAX_CHOICES).flatMap((choice) => {
        const [source, words] = [`parameter ${name}`, wordsOfName(choice)];
        const acts = actsOfName(source, words, undefined).map((act) => ({ ...act, text: choice }));
        if (acts.length > 0 || endsInInformation(words)) return acts;
        return { source, text: choice, verb: choice, category: "Other" as const, isVague: true };
      }),
    );
}
