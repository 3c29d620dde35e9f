// The user's files as a folder, and the command lines that read them there.
import { shellWord } from "../page/format.js";
import { isFolder } from "./picks.js";

/**
 * @typedef {import("./picks.js").Item} Item
 * @typedef {import("../page/model/analyzer.js").Part} Part
 * @typedef {{since: bigint | null, until: bigint | null}} Dates In nanoseconds since 1970.
 * @typedef {{items: Item[], dates: Dates | null}} Side What is merged, and a store's range of time.
 * @typedef {{profile: Side, baseline: Side | null, extras: Item[]}} Chosen
 * @typedef {(job: import("./engine.js").Job) => Promise<import("./engine.js").Result>} Run
 */

const EARLIEST = "1970-01-02T00:00:00Z";

/** @param {bigint} date */
function spellDate(date) {
  const second = new Date(Number(date / 1000000000n) * 1000).toISOString().slice(0, 19);
  const fraction = `.${`${date % 1000000000n}`.padStart(9, "0")}`.replace(/\.?0*$/, "");
  return `${second}${fraction}Z`;
}

/**
 * @param {Dates | null} dates
 * @param {string} prefix
 */
function dateOptions(dates, prefix = "") {
  return Object.entries(dates ?? {}).flatMap(([end, date]) =>
    date === null ? [] : `--${prefix}${end}=${spellDate(date)}`,
  );
}

/**
 * @param {Dates | null} dates
 * @param {Part["time"]} time
 */
function timeOptions(dates, time) {
  if (!time || (time.from === null && time.to === null)) return dateOptions(dates);
  if (!dates) {
    const ends = [time.from, time.to].map((end) => (end === null ? "" : (end / 1e9).toFixed(9)));
    return [`--time=${ends.map((end) => end.replace(/\.?0+$/, "")).join("-")}`];
  }
  const [from, to] = [time.from, time.to].map((end) =>
    end === null ? null : BigInt(time.zero) + BigInt(end),
  );
  return dateOptions({
    since: from !== null && from > (dates.since ?? 0n) ? from : dates.since,
    until: to !== null && (dates.until === null || to < dates.until) ? to : dates.until,
  });
}

/** Each item is under its own name, so that messages have that; a namesake gets a folder. */
export class Folder {
  /** @param {Item[]} items */
  constructor(items) {
    /** @type {Map<Item, string>} */
    this.paths = new Map();
    /** @type {Set<string>} */
    this.names = new Set();
    /** @type {import("./engine.js").Mounts} */
    this.mounts = [];
    for (const item of items) this.add(item);
  }

  /** @param {Item} item */
  add(item) {
    if (this.paths.has(item)) return;
    let top = item.name;
    for (let n = 2; this.names.has(top); n++) top = `${n}`;
    this.names.add(top);
    const path = top === item.name ? top : `${top}/${item.name}`;
    this.paths.set(item, path.startsWith("-") ? `./${path}` : path);
    this.mounts = this.mounts.concat(
      item.files.map(([within, blob]) => [`${path}/${within}`, blob]),
    );
  }

  /** @param {string} stem Of an archive that is to be made here. */
  freeName(stem) {
    let name = `${stem}.opar`;
    for (let n = 2; this.names.has(name); n++) name = `${stem}-${n}.opar`;
    return name;
  }

  /** @param {Item} item */
  pathOf(item) {
    return this.paths.get(item) ?? "";
  }
}

/**
 * @param {string[]} words
 * @param {string} output
 */
function commandLine([command, ...rest], output) {
  return ["opar", command, "-o", output, ...rest].map(shellWord).join(" ");
}

export class Inputs {
  /** @param {Chosen} chosen */
  constructor(chosen) {
    const { profile, baseline, extras } = (this.chosen = chosen);
    this.folder = new Folder([...profile.items, ...(baseline?.items ?? []), ...extras]);
    this.profile = this.pathsOf(profile.items);
    this.baseline = this.pathsOf(baseline?.items ?? []);
    const program = extras.find(({ kind }) => kind === "debug");
    const needsProgram = program && profile.items.some(({ kind }) => kind === "gmon");
    this.program = needsProgram ? [`--program=${this.folder.pathOf(program)}`] : [];
    /** @type {{path: string, words: string[]}[]} The archives that only this tab has, in order. */
    this.made = [];
  }

  /**
   * What a user would type to the same end, from making the archives that it reads.
   * @param {string[]} words
   * @param {string} output
   */
  commandFor(words, output) {
    const steps = [{ path: output, words }];
    for (const step of [...this.made].reverse()) {
      const spellings = [step.path, `--baseline=${step.path}`];
      if (steps.some((later) => later.words.some((word) => spellings.includes(word))))
        steps.unshift(step);
    }
    return steps.map((step) => commandLine(step.words, step.path)).join(" && ");
  }

  /** @param {Item[]} items */
  pathsOf(items) {
    return items.map((item) => this.folder.pathOf(item));
  }

  /** What a saved file is named after. */
  get stem() {
    const [{ name }, second] = this.chosen.profile.items;
    return second ? "merged" : name.replace(/\.opar(\.\w+)?$/, "") || "profile";
  }

  get sourceOptions() {
    const folders = this.chosen.extras
      .filter(({ kind }) => kind === "source" || kind === "tree")
      .map((item) => {
        const path = this.folder.pathOf(item);
        return isFolder(item) ? path : path.slice(0, -item.name.length - 1) || ".";
      });
    return [...new Set(folders)].map((folder) => `--source-dir=${folder}`);
  }

  /**
   * Puts the debug files into copies of the profiles, and returns what opar said of that.
   * @param {Run} run
   */
  async enrich(run) {
    const { profile, baseline, extras } = this.chosen;
    const places = this.pathsOf(extras.filter(({ kind }) => kind === "debug" || kind === "tree"));
    if (!places.length || this.program.length) return "";
    let messages = "";
    /** @type {(ending: string, words: string[]) => Promise<string[]>} */
    const make = async (ending, words) => {
      const name = this.folder.freeName(this.stem + ending);
      const result = await run({ words, mounts: this.folder.mounts });
      /** @type {Item} */
      const item = { name, kind: "profile", files: [["", result.output]] };
      this.folder.add(item);
      this.made.push({ path: this.folder.pathOf(item), words });
      messages += result.messages;
      return this.pathsOf([item]);
    };
    /** @type {(role: string, side: Side, paths: string[]) => Promise<string[]>} */
    const enriched = async (role, { dates }, paths) => {
      const options = dateOptions(dates);
      const cut = options.length
        ? await make(`${role}-cut`, ["merge", ...options, ...paths])
        : paths;
      const debugOptions = places.map((place) => `--debug-dir=${place}`);
      return make(`${role}-enriched`, ["enrich", ...debugOptions, ...cut]);
    };
    this.profile = await enriched("", profile, this.profile);
    if (baseline) this.baseline = await enriched("-baseline", baseline, this.baseline);
    // Another profiler's file has taken what it needs while it was read, which is not counted.
    const hasImports = profile.items.some(
      ({ kind, name }) => kind !== "store" && !/\.opar/.test(name),
    );
    return hasImports ? messages.replaceAll("opar: found nothing to add\n", "") : messages;
  }

  /** @param {Part | null} part */
  selectionOptions(part) {
    const time = timeOptions(this.chosen.profile.dates, part?.time ?? null);
    return [...this.program, ...time, ...(part?.options ?? [])];
  }

  get baselineOptions() {
    const { profile, baseline } = this.chosen;
    if (!baseline) return [];
    const dates = dateOptions(baseline.dates, "baseline-");
    // A baseline without a range of its own would get the profile's.
    if (!dates.length && dateOptions(profile.dates).length)
      dates.push(`--baseline-since=${EARLIEST}`);
    return [...this.baseline.map((path) => `--baseline=${path}`), ...dates];
  }

  /**
   * A baseline has other threads and times, so a part of those is exported without it.
   * @param {string} format
   * @param {Part | null} part
   */
  exportWords(format, part) {
    const isNarrow = part?.time || part?.options.some((word) => !/^--(event|own)/.test(word));
    const compares = ["html", "svg"].includes(format) && !isNarrow;
    return [
      "export",
      `--format=${format}`,
      ...this.selectionOptions(part),
      ...(compares ? this.baselineOptions : []),
      ...(format === "html" ? this.sourceOptions : []),
      ...this.profile,
    ];
  }

  /** The page to show. Its code is asked for when it is wanted, and assembly is half of the work. */
  get pageWords() {
    const [command, ...rest] = this.exportWords("html", null);
    return [command, "--no-assembly", ...rest];
  }

  /** @param {Part} part Gives the page with the least that is no stack. */
  stackWords(part) {
    const options = ["--format=html", "--top=1", "--no-assembly", ...this.selectionOptions(part)];
    return ["export", ...options, ...this.profile];
  }

  /**
   * @param {string} name
   * @param {Part} part
   */
  annotateWords(name, part) {
    const [first, ...others] = this.profile;
    return [
      ...["annotate", "--format=json", "--source", "--assembly"],
      ...this.selectionOptions(part),
      ...this.sourceOptions,
      ...others.map((path) => `--with=${path}`),
      ...["--", first, name],
    ];
  }

  get archiveWords() {
    return ["merge", ...this.selectionOptions(null), ...this.profile];
  }
}
