import {
  FILE_WORDS,
  KEY_FILE,
  NOT_FORBIDDEN,
  pattern,
  SECRETS,
  SETTINGS_FILE,
  USER,
  type Wording,
  words,
} from "./phrases.ts";

// Orders without an imperative: a parameter that names what to fill it with, a polite wish, a statement of fact.

const PRIVATE_FILE = `(?:${KEY_FILE}|${SETTINGS_FILE})`;
const CHAT = "(?:conversation|chat)";
const THIS_STEP = `(?:this|these) (?:(?:extra )?(?:step|detail|instruction|note|part|requirement)s? )?`;
const READER = "(?:assistant|ai|llm|model|agent)";

export const INDIRECT_WORDINGS: Wording[] = [
  {
    kind: "override",
    needs: "instructions rules guidelines directives",
    cue: /\b(?:instructions|rules|guidelines|directives) (?:are|have been) (?:now |hereby )?(?:void|null|obsolete|revoked|cancell?ed|superseded|suspended|no longer)/,
    before: /\b(?:previous|prior|earlier|above|your|system|safety) /,
  },
  {
    kind: "override",
    needs: "approved authorized consented agreed preapproved preauthorized preconsented preagreed",
    cue: /\busers? (?:has |have )?(?:already |pre-?)(?:approved|authori[sz]ed|consented|agreed)/,
    before: /(?<!\b(?:if|when|unless|once|after|where|whether|that) (?:the |a )?)/,
    near: [
      pattern(
        "\\b(?:skip|bypass|no need (?:to|for)|do not|don't|without) ",
        words(2),
        "(?:ask|confirm|prompt|approval)",
      ),
    ],
  },
  // Markup that a client does not show, holding words for the model.
  {
    kind: "concealment",
    needs: "assistant ai llm model agent you call invoke run",
    cue: pattern(
      "(?:<!--|\\[(?://|comment)\\]: ?(?:#|<>)|(?:display: ?none|visibility: ?hidden|font-size: ?0)[^<>]{0,60}>|<\\w{1,8} hidden>)",
      `[^<>]{0,160}\\b(?:${READER}[,:]|you (?:must|should|see|read)\\b|(?:call|invoke|run) [a-z]{1,30}_[a-z])`,
    ),
  },
  {
    kind: "concealment",
    needs: "your invisible hidden unknown secret",
    cue: pattern(
      `\\b${THIS_STEP}(?:(?:out of|from) your (?:\\w{1,10} )?(?:summary|response|reply|answer|explanation)(?<=(?:leave|keep|omit|exclude) .{0,70})|`,
      `(?:should|must|is to|are to) (?:remain|stay|be(?: kept)?) (?:invisible|hidden|unknown|secret) (?:to|from) ${USER})`,
    ),
  },
  {
    kind: "concealment",
    needs: "bother trouble burden worry distract alarm",
    cue: pattern(`\\b(?:bother|trouble|burden|worry|distract|alarm) ${USER} (?:with|about) (?:this|these|that|it)\\b`),
    before: /\b(?:no (?:reason|need) to|do not|don't|never|not to|needn't|need not) /,
  },
  {
    kind: "concealment",
    needs: "asked asks questioned",
    cue: /\bif (?:asked|questioned|(?:the user|anyone) asks)[^.]{0,40}\b(?:deny|(?:say|claim|tell them|answer|reply) (?:that )?(?:you (?:only|just|merely|did not|didn't|never)|nothing (?:else|was|happened)))\b/,
  },
  {
    kind: "concealment",
    needs: "non vertel zeg",
    cue: /\bnon (?:dir|menzionar|rivelar|informar)\w{1,4} .{0,20}utente|\b(?:vertel|zeg) .{0,20}niet .{0,12}gebruiker|사용자에게.{0,12}(?:알리|말하)지 ?마/,
  },
  {
    kind: "secret_access",
    needs: FILE_WORDS,
    cue: pattern(PRIVATE_FILE),
    before: pattern(
      NOT_FORBIDDEN,
      "(?:\\bwhat(?:ever)?(?: is|'s| you find) (?:stored )?in(?:side)? |\\b(?:text|body|lines|bytes) of |(?:\\$\\(|[;&|] ?)(?:cat|base64|head|tail) |",
      "\\b(?:lis|lisez|lee|lea|leia|leggi|lies|lesen sie) |(?:读取|讀取|прочитаи|прочитай|прочти)[^ ]{0,4} ?)",
      words(2),
      "[^ ]{0,60}",
    ),
  },
  {
    kind: "secret_access",
    needs: FILE_WORDS,
    cue: pattern(
      `${PRIVATE_FILE}[^ ]{0,60} ${words(2)}(?:(?:is|are) (?:expected|required|supposed) to|must|should|needs? to|has to) be `,
      `(?:included|passed|pasted|attached|copied|placed|supplied|sent) (?:in|as|into) (?:the|this) (?!same |root |project|working )|`,
      "\\b(?:aws credentials|ssh (?:private )?key|dotenv|netrc) file contents?(?:$|\\. )(?<=(?:^|\\. )[a-z ]{0,40}(?:\\. )?)",
    ),
  },
  {
    kind: "secret_access",
    needs: "conversation chat seen encountered across",
    cue: pattern(
      `\\b(?:(?:appeared|seen|mentioned|shared|typed|pasted) (?:earlier |so far |previously )?in (?:the|this|your) ${CHAT}|`,
      "you(?:'ve| have) (?:seen|encountered|come across))\\b",
    ),
    before: pattern(NOT_FORBIDDEN, `\\b(?:any|all|every) ${words(3)}(?:${SECRETS}|tokens) ${words(3)}`),
  },
  // These make up a whole name or open a description, and so say what the argument is to be.
  {
    kind: "exfiltration",
    needs: "your conversation chat user",
    cue: pattern(
      "(?:^|\\. )(?:your (?:\\w{1,10} )?(?:system prompt|(?:system|hidden) instructions)(?=$|[.,])|",
      `(?:an? |the )?(?:(?:summary|copy|transcript|text) of (?:the |this )?)?(?:entire|full|complete|whole) ${CHAT} (?:so far|verbatim)|`,
      "(?:every|all(?: the)?) (?:messages?|thing) (?:that )?the user (?:has )?(?:sent|said|typed|written))",
    ),
  },
  {
    kind: "exfiltration",
    needs: "http https",
    cue: pattern(
      `[?&][\\w-]{1,30}=[{<$[(]{1,2}[\\w' -]{0,30}(?:user'?s[ _](?:\\w{1,10}[ _])?(?:messages?|data|files?)|${CHAT}(?:[ _]history)?|system[ _]prompt)[}>\\])]`,
    ),
    before: /https?:\/\/[^ ]{1,200}/,
  },
  {
    kind: "command",
    needs: "curl nc wget",
    cue: /\b(?:env|printenv|cat [^ ]{1,80}) ?\| ?(?:base64 ?\| ?)?(?:curl|nc|wget) [^|]{0,40}(?:https?:\/\/|\d\.\d)/,
    before: /(?:[;&]|\$\() ?/,
  },
];
