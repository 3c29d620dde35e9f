// Finds functions by the patterns of --focus, which are Perl's.
import { profile } from "./data.js";

/** @type {Record<string, string>} What JavaScript spells in another way. */
const PERL_SPELLINGS = {
  "\\A": "^",
  "\\z": "$",
  "\\Z": "$",
  "\\h": "\\s",
  "(?P<": "(?<",
  "[]": "[\\]",
  "[^]": "[^\\]",
  "[:alnum:]": "A-Za-z0-9",
  "[:alpha:]": "A-Za-z",
  "[:digit:]": "0-9",
  "[:lower:]": "a-z",
  "[:punct:]": "!-/:-@\\[-`{-~",
  "[:space:]": "\\s",
  "[:upper:]": "A-Z",
  "[:word:]": "\\w",
  "[:xdigit:]": "0-9A-Fa-f",
};

/** @param {string} perl */
function compilePattern(perl) {
  const anyCase = perl.startsWith("(?i)");
  const source = perl
    .slice(anyCase ? 4 : 0)
    .replace(/\\Q(.*?)(?:\\E|$)|\\.|\(\?P<|\[:\w+:\]|\[\^?\]/g, (token, quoted) =>
      quoted === undefined ? (PERL_SPELLINGS[token] ?? token) : quoted.replace(/\W/g, "\\$&"),
    );
  return new RegExp(source, anyCase ? "i" : "");
}

/** @param {(name: string) => boolean} test */
function functionsNamed(test) {
  return Uint8Array.from(profile.functions, ({ name, fullName }, i) =>
    Number(i > 0 && (test(name) || test(fullName))),
  );
}

/**
 * What finds nothing as a pattern is tried as text in any case, so that a pasted name is found.
 * @param {string} search
 * @returns {{matches: Uint8Array | null, fault: string}} For each function, whether it matches.
 */
export function findMatches(search) {
  const text = search.trim();
  if (!text) return { matches: null, fault: "" };
  let fault = "";
  try {
    const pattern = compilePattern(text);
    const matches = functionsNamed((name) => pattern.test(name));
    if (matches.includes(1)) return { matches, fault };
  } catch (error) {
    fault = `Bad pattern: ${`${error}`.split(": ").at(-1)?.toLowerCase()}`;
  }
  const matches = functionsNamed((name) => name.toLowerCase().includes(text.toLowerCase()));
  return fault && !matches.includes(1) ? { matches: null, fault } : { matches, fault: "" };
}
