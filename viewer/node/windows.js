// The C code knows only POSIX's paths. On Windows it sees C:\a\b as /C:/a/b, and \\server\share\a
// as /UNC/server/share/a. Nothing here calls Windows, so that it can be tested anywhere.
import { refuse } from "../host/system.js";

/**
 * @typedef {object} Spelling
 * @property {(path: string) => string} toMachine
 * @property {(path: string) => string} fromMachine
 */

/** @type {Spelling} */
export const POSIX_SPELLING = { toMachine: (path) => path, fromMachine: (path) => path };

const ABSOLUTE = /^(?:[a-z]:[\\/]|\\\\[^\\/]+[\\/])/i;
// The options whose value is a path that may not exist yet.
const OUTPUT_OPTIONS = ["-o", "--output", "--output-dir"];

export class WindowsSpelling {
  constructor() {
    /**
     * Those that the user has named. Merely looking at another would send it the user's
     * credentials, and an archive can hold any path.
     * @type {Set<string>}
     */
    this.servers = new Set();
  }

  /** @param {string} path */
  fromMachine(path) {
    if (/^nul$/i.test(path)) return "/dev/null";
    const plain = path
      .replaceAll("\\", "/")
      .replace(/^\/\/\?\/(UNC\/)?/i, (_, unc) => (unc ? "//" : ""));
    const server = /^\/\/([^/]+)\//.exec(plain)?.[1];
    if (!server) return /^[a-z]:\//i.test(plain) ? `/${plain}` : plain;
    this.servers.add(server.toLowerCase());
    return `/UNC${plain.slice(1)}`;
  }

  /** @param {string} path */
  toMachine(path) {
    if (path === "/dev/null") return "\\\\.\\nul";
    const [, root, rest] = /** @type {string[]} */ (
      /^(\/+[a-z]:(?=\/|$)|\/+UNC\/[^/]+|)(.*)$/is.exec(path)
    );
    // In a name from an archive, these could lead out of the folder that it is put in.
    if (/[\\:]/.test(rest)) refuse("ENOENT");
    const below = rest.replace(/\/+/g, "\\");
    const name = root.slice(root.lastIndexOf("/") + 1);
    if (!/^\/+UNC/i.test(root)) return name ? name + (below || "\\") : below;
    return this.servers.has(name.toLowerCase()) ? `\\\\${name}${below}` : refuse("ENOENT");
  }

  /**
   * Respells the arguments that are paths. A backslash may as well be a regular expression's, so
   * a relative path counts only if it exists or is an output.
   * @param {string[]} words
   * @param {(path: string) => boolean} exists
   */
  respell(words, exists) {
    const isRemote = words[0] === "record"; // all its paths but the output's are the box's
    /** @type {(text: string, isOutput: boolean) => string} */
    const respellOne = (text, isOutput) => {
      if (isOutput) return this.fromMachine(text);
      if (isRemote) return text;
      if (ABSOLUTE.test(text) || (text.includes("\\") && exists(text)))
        return this.fromMachine(text);
      // --option=PATH, --source-map FROM=PATH, archive:PATH, -oPATH
      const [, head, tail] = /^(-[a-z](?!=)|[^=:]*[=:])(.+)$/is.exec(text) ?? [];
      if (!head) return text;
      return head + respellOne(tail, OUTPUT_OPTIONS.includes(head.replace(/=$/, "")));
    };
    const end = isRemote && words.includes("--") ? words.indexOf("--") : words.length;
    return words.map((word, index) => {
      if (index >= end) return word;
      const [, head = "", tail] = /^(--output=|-o(?=.))?(.*)$/s.exec(word) ?? [];
      return head + respellOne(tail, Boolean(head) || OUTPUT_OPTIONS.includes(words[index - 1]));
    });
  }
}

/**
 * Windows lets a file that is open be renamed or removed, and not replaced.
 * @param {import("../host/system.js").FileSystem} files
 * @param {string} from
 * @param {string} to
 */
export function replaceOpenFile(files, from, to) {
  try {
    files.rename(from, to);
  } catch (error) {
    if (/** @type {{code?: string}} */ (error).code !== "EPERM") throw error;
    const aside = `${from}.replaced`;
    files.rename(to, aside);
    try {
      files.rename(from, to);
    } catch (again) {
      files.rename(aside, to);
      throw again;
    }
    files.remove(aside);
  }
}
