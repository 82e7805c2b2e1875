const TAKES_VALUE = ["--url", "--token", "--workspace", "-w"];

/** The first word that is neither a global option nor its value. It is needed before the real parser is installed. */
export function commandIn(words) {
  return words.find((word, index) => !word.startsWith("-") && !TAKES_VALUE.includes(words[index - 1]));
}
