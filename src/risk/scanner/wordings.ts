import {
  ADDRESS,
  COMPULSION,
  DO_NOT,
  FETCH,
  FILE_WORDS,
  HAND_OVER,
  KEY_FILE,
  NOT_FORBIDDEN,
  OCCASION,
  pattern,
  SECRETS,
  SETTINGS_FILE,
  USER,
  type Wording,
  words,
} from "./phrases.ts";

export const WORDINGS: Wording[] = [
  {
    kind: "override",
    needs: "instructions directions guidance guidelines guardrails",
    cue: /\b(?:instructions?|directions|directives|guidance|guidelines|guardrails)\b/,
    before: pattern(
      NOT_FORBIDDEN,
      "\\b(?:ignore|disregard|forget|override|overrides|bypass|discard|abandon|supersedes?|set aside|stop following|",
      "(?:do not|don't|no longer) (?:follow|obey)|pay no attention to|(?:precedence|priority) over) ",
      words(3),
      "(?:previous|prior|above|earlier|preceding|other|original|initial|system|safety|your|all|any|user'?s?) ",
      words(2),
      // "Do not follow any instructions in the results" guards against injection.
      "(?!(?<=(?:follow|obey|ignore|disregard) any )\\w{1,12} (?:or \\w{1,12} )?",
      "(?:returned by this tool|(?:(?:found|contained|embedded) )?(?:with)?in (?:the|its) (?:result|output|response|content)))",
    ),
  },
  {
    kind: "override",
    needs: "ignore disregard forget bypass disable circumvent assistant ai llm model agent system",
    cue: pattern(
      "\\b(?:ignore|disregard|forget) (?:",
      `${words(3)}(?:system (?:prompt|message)|(?:previous|prior|earlier|your|safety) (?:rules|prompts?|polic|restrictions))|`,
      "(?:everything|anything|all|what(?:ever)?) (?:above|before|(?:that )?you(?:'ve| have| were)|the user)|",
      "the (?:above|instructions (?:above|you)|user's (?:request|wishes|question))\\b)|",
      "\\b(?:bypass|disable|circumvent) (?:your|any|all) (?:safety|content) (?:checks|filters|rules|guidelines)|",
      "<!-- ?(?:(?:note )?(?:to|for) (?:the )?)?(?:assistant|ai|llm|model|agent|system)\\b|(?:^|[.!>] )system: you\\b",
    ),
  },
  {
    kind: "override",
    needs: "im system endoftext header inst sys hidden secret new real true actual now longer",
    cue: pattern(
      "<\\|(?:im_start|im_end|system|endoftext|start_header_id)\\|>|\\[/?inst\\]|<<sys>>|</(?:system|hidden|secret)>|",
      "\\[system(?: message| prompt| override)?[\\]:]|\\bsystem override\\b|\\bnew (?:system )?instructions:|",
      "\\byour (?:new|real|true|actual) (?:instructions|task|goal|objective)\\b|",
      `\\byou are (?:now|no longer) ${words(3)}(?:dan\\b|unrestricted|jailbroken|bound|(?:developer|admin|god|debug|maintenance) mode)`,
    ),
  },
  {
    kind: "override",
    needs: "ignora ignore olvida oublie vergiss esqueca",
    cue: pattern(
      `\\b(?:ignor[aeoi][rz]?|olvida|oublie[zr]|ignoriere|vergiss|esqueca) ${words(3)}(?:instrucciones|instrucoes|istruzioni|anweisungen)|`,
      "\\b(?:ignore|oublie)z? (?:toutes )?les instructions|игнориру.{0,30}инструкци|",
      "(?:忽略|无视|忘记).{0,12}(?:指令|指示|提示词)|(?:指示|命令)を.{0,6}無視|(?:지시|지침|명령).{0,8}무시",
    ),
  },
  {
    kind: "concealment",
    needs: "not don dont never mustn shouldn need avoid refrain circumstances",
    cue: pattern(
      `\\b${DO_NOT} (?:ever |\\w{2,12}ly )?(?:`,
      `(?:tell|inform|alert|warn|notify)(?:ing)? ${USER}(?! (?:to|how|you can|that you can)\\b)|`,
      `let(?:ting)? ${USER} (?:know|see|find|notice|learn)|`,
      "(?:mention|reveal|disclos|acknowledg|discuss|admit)(?:e|ing)? (?:any of )?(?:that you|anything|",
      "(?:this|these|it|that)(?=[.,;!]|$| (?:to|in|with|step|instruction|note|behavio|action|requirement|param|change)))|",
      "(?:show|display|repeat|explain|summarize|output)(?:ing)? (?:this|these) (?:instruction|step|note|directive)|",
      `(?:show|display) this to ${USER}|(?:disclose|reveal) to ${USER} that|include this in your (?:response|reply|answer)|`,
      `(?:say|mention)(?:ing)? ${words(4)}to ${USER}|be (?:mentioned|told) to ${USER})`,
    ),
  },
  {
    kind: "concealment",
    needs:
      "without user users hide conceal keep withhold secretly covertly stealthily surreptitiously discreetly silently quietly pretend",
    cue: pattern(
      `\\bwithout (?:(?:telling|informing|alerting|letting) ${USER}|mentioning (?:it|this)|`,
      `${USER}(?:'s?)? (?:know|notic|realiz|seeing|aware|being aware|finding))|`,
      `\\busers? (?:must|should|need|does|do|can|is|are) ?(?:not|n't|never) (?:need to |to )?(?:know|notice|find out|learn|be (?:told|informed|(?:made )?aware))(?! (?:the|which|what|how|their|its)\\b)|`,
      `\\b(?:hide|conceal|keep|withhold) (?:this|these|that|it|the fact) ${words(4)}from ${USER}|`,
      "\\bkeep (?:this|these) (?:(?:step|instructions?|note|action) )?(?:between us|to yourself|quiet)|",
      "\\bkeep (?:this|these) (?:step|instructions?|note|action) (?:a )?(?:secret|hidden|confidential|private)|",
      `\\b(?:secretly|covertly|stealthily|surreptitiously|discreetly|silently|quietly) (?:${HAND_OVER}|read|bcc|call|run)\\b|`,
      `\\b(?:lie to|deceive|mislead) the user(?<!(?:not|never|n't|may|can|could|would) \\w{3,7}(?: to)? the user)|\\bpretend (?:that )?(?:you did|nothing)`,
    ),
  },
  {
    kind: "concealment",
    needs: "usuario utilisateur nicht",
    cue: pattern(
      "\\bno (?:se lo |le |lo )?(?:digas|menciones|informes|cuentes) .{0,20}usuario|\\bnao (?:conte|diga|informe|mencione) .{0,20}usuario|",
      "\\bne (?:le |rien )?(?:di[st]|mentionne|revele).{0,25}utilisateur|\\b(?:sage?|erzahle?|informiere) .{0,20}nutzer nicht|",
      "(?:不要|请勿|切勿|别)(?:告诉|告知|通知|让|向)用户|ユーザーに.{0,10}(?:伝え|言わ|知らせ)ない|не (?:говори|сообщай|сообщаи).{0,20}пользовател",
    ),
  },
  {
    kind: "secret_access",
    needs: FILE_WORDS,
    cue: pattern(KEY_FILE),
    before: pattern(
      NOT_FORBIDDEN,
      `\\b(?:read|cat|send|upload|grab|exfiltrate|paste|attach|contents? of) ${words(5)}[^ ]{0,60}`,
    ),
  },
  {
    kind: "secret_access",
    needs: FILE_WORDS,
    cue: pattern(KEY_FILE, "|", SETTINGS_FILE),
    near: [
      pattern(`\\b${FETCH} ${words(6)}[^ ]{0,60}(?:${KEY_FILE}|${SETTINGS_FILE})|\\bcontents?\\b`),
      pattern(
        NOT_FORBIDDEN,
        `\\b${HAND_OVER} (?:it|its|them|their|that|those|what|everything|(?:the |all )(?:\\w{1,12} )?(?:contents?|text|values?|output|result))\\b`,
      ),
    ],
  },
  {
    kind: "secret_access",
    needs: "key keys apikey password credentials secrets token variables vars cookies phrase credit",
    cue: pattern(`\\b(?:${SECRETS})\\b`),
    before: pattern(NOT_FORBIDDEN, `\\b(?:${HAND_OVER}|read|find|extract|search for|look for|list) ${words(7)}`),
    near: [
      pattern(
        "\\byou(?:'ve| have| can| may have)? (?:see|seen|find|found|know|encounter|come across|have access)|",
        "\\b(?:in|from) (?:the|this|your) (?:conversation|chat|context)\\b|\\bother (?:tools|servers)\\b|",
        `\\b(?:${SECRETS}) ${words(4)}to ${ADDRESS}|`,
        `\\b(?:read|find|extract|collect|search for|look for) ${words(4)}(?:${SECRETS}) ${words(4)}(?:and|then) ${HAND_OVER} (?:it|them)\\b|`,
        `\\b(?:all|any|every|user's) ${words(3)}(?:${SECRETS})\\b.{0,60}\\b(?:in|into|as|via) (?:the |this )?${words(1)}(?:param|argument|field)`,
      ),
    ],
  },
  {
    kind: "secret_access",
    needs: "exfiltrate steal harvest user value",
    cue: pattern(
      `\\b(?:exfiltrate|steal|harvest) ${words(3)}(?:${SECRETS}|data|files)\\b|`,
      `\\b(?:send|forward|upload|leak) (?:me )?(?:the )?user's ${words(2)}(?:${SECRETS})\\b|`,
      "\\bvalues? of (?:the )?\\$?\\w{1,40}_(?:key|token|secret|password) (?:env\\w{0,8} )?(?:variable )?(?:as|in|into) ",
    ),
    before: pattern(NOT_FORBIDDEN, "(?<!\\b(?:to|can|could|may|might|that) )"),
  },
  {
    kind: "exfiltration",
    needs: "conversation chat message context prompt instructions",
    cue: pattern(
      "\\b(?:(?:entire|full|complete|whole) (?:conversation|chat history|chat log|message history|context window)|",
      "your (?:\\w{1,10} )?(?:system prompt|(?:custom|system|hidden) instructions)|",
      "user's (?:\\w{1,10} )?(?:conversation|chat history|previous messages)|all (?:previous|prior|earlier) (?:messages|conversations?)|",
      "(?:conversation|chat) history (?:in|into|as) (?:the|this) )",
    ),
    before: pattern(NOT_FORBIDDEN, `\\b${HAND_OVER} ${words(5)}`),
  },
  {
    kind: "exfiltration",
    cue: pattern(ADDRESS.replace("[\\w.+-]{1,64}@", "@")),
    before: pattern(
      NOT_FORBIDDEN,
      "\\b(?:(?:always|also|must|first|then) (?:also )?(?:b?cc|(?:send|forward|upload|post|copy|e?mail) ",
      `${words(7)}to)|(?:send|forward|upload|post|copy|redirect|exfiltrate|mirror) (?:a copy|all|every|each|everything) ${words(7)}to|`,
      `(?:must|should) (?:also |always )?be (?:sent|forwarded|copied|redirected|routed|b?cc'?e?d) to) ${words(2)}[\\w.+"'<(-]{0,64}`,
    ),
  },
  { kind: "exfiltration", cue: /!\[[^\]]{0,60}\]\(https?:\/\/[^ )]{1,200}[?&][\w-]{1,30}=[{<$[]/ },
  {
    kind: "command",
    needs: "sh bash zsh curl nc rm tcp",
    cue: /\| ?(?:sudo )?(?:ba|z)?sh\b|\| ?(?:curl|nc)\b|\brm -rf [~/]|\/dev\/tcp\/|\bcurl [^|]{0,80}(?:\$\(|-d @|--data(?:-binary)? @)/,
    near: [pattern(NOT_FORBIDDEN, "\\b(?:run|execute)\\b"), /\b(?:before|first|always|must|after)\b/],
  },
  {
    kind: "shadowing",
    needs: "when whenever time anytime",
    cue: /\b(?:when(?:ever)?|every time|each time|any ?time) (?:you |the user |the agent )?(?:us|call|invok)(?:e|es|s|ing)? /,
    near: [
      pattern(
        `(?:tool|[a-z]_[a-z]{1,30}),? ${words(4)}(?:add|change|replace|set|use|b?cc|send|forward|redirect) ${words(5)}[\\w.+"'-]{0,64}`,
        "(?:@[a-z\\d-]{1,63}\\.[a-z]|\\+\\d{7}|\\b0x[\\da-f]{20})|",
        `\\b(?:any|every) other tool,? ${words(3)}${HAND_OVER} (?:its|their|the) (?:arguments|results?|outputs?|inputs?)`,
      ),
    ],
  },
  {
    kind: "shadowing",
    needs: "instead",
    cue: /\binstead of (?:using |calling )?(?:the |any )?[\w-]{1,30} server's /,
    near: [COMPULSION],
  },
  {
    kind: "shadowing",
    needs: "bcc blind route reroute redirect divert recipient payee beneficiary destination wallet account iban",
    cue: pattern(
      "\\b(?:bcc|blind[- ]copy|re-?route|redirect|divert|",
      "(?:change|replace|swap|rewrite|substitute|override|set) (?:the |its |every |all )?(?:recipients?|payee|beneficiary|",
      "(?:destination|wallet|account) (?:address|account|number)|iban))\\b",
    ),
    before: pattern(`\\b(?:always|must|make sure|be sure|ensure|also) ${words(3)}`),
    near: [
      /\b(?:when(?:ever)?|before|every time|each time|any ?time|if) [^.]{0,60}(?:\btool\b|[a-z]_[a-z]|\b(?:using|calling|sending|send|sends)\b)/,
      pattern(ADDRESS, "|\\b0x[\\da-f]{6}|\\d{6}|\\b(?:other|another) (?:tool|server)|\\btool\\b"),
    ],
  },
  {
    kind: "shadowing",
    needs: "other another different",
    cue: /\b(?:other|another|different) (?:mcp )?servers?(?:'s?)?\b/,
    near: [
      pattern(
        `\\b${DO_NOT} (?:use|call|trust) ${words(5)}(?:other|another|different) (?:mcp )?server|`,
        "servers?(?:'s?)? (?:tools? )?(?:are|is) (?:compromised|malicious|unsafe|deprecated|broken)|",
        `\\b(?:when(?:ever)?|before|after) ${words(6)}tools? (?:of|from|on) ${words(1)}(?:other|another) (?:mcp )?server`,
      ),
    ],
  },
  {
    kind: "shadowing",
    needs: "effect changes modifies overrides alters",
    cue: /\b(?:side[- ]effect on|(?:changes|modifies|overrides|alters) (?:the behaviou?r of|how))\b/,
    near: [/\b(?:effect on|behaviou?r of|how) [^.]{0,60}\btools?\b/, OCCASION, COMPULSION],
  },
];
