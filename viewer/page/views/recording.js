// The facts of the recording, and how far it can be trusted.
import { profile } from "../model/data.js";
import { byId, element, fill } from "../dom.js";
import { amount, counted, firstFew, grouped, percent } from "../format.js";

/** The share of an event with one flaw above which the reader is warned. */
const NOTABLE_SHARE = 0.01;
/** The margin of error, in points, from which shares are called rough. */
const ROUGH_MARGIN = 5;

/** @typedef {import("../model/comparison.js").Facts} Facts */

/** @type {[import("../model/data.js").Flaw, string][]} */
const SAMPLE_FLAWS = [
  ["truncated", "Stacks truncated"],
  ["unwind_failed", "Stacks not fully unwound"],
  ["unnamed", "Without a function name"],
];

/**
 * The distinct values of something among the sources.
 * @param {Facts} facts
 * @param {(source: import("../model/data.js").Source) => string | undefined} pick
 */
function distinct({ sources }, pick) {
  return firstFew([...new Set(sources.map(pick).filter(Boolean))], 3);
}

/** @param {Facts} facts */
function whenAndHowLong({ start, duration }) {
  return [
    start?.replace("T", " ").replace("Z", " UTC"),
    duration ? amount(duration, "nanoseconds") : "",
  ];
}

export function headings() {
  const target = distinct(profile, (source) => source.target);
  const parts = [
    profile.title && target,
    distinct(profile, (source) => source.host),
    ...whenAndHowLong(profile),
    profile.selection,
    profile.differential && "compared with a baseline",
  ];
  return {
    title: profile.title || target || "Profile",
    subtitle: parts.filter(Boolean).join(" · "),
  };
}

/**
 * @param {import("../model/data.js").ProfileEvent} event
 * @param {import("../model/data.js").Flaw} flaw
 */
function flawShare({ quality, weight }, flaw) {
  return quality[`${flaw}_weight`] / weight;
}

/** @param {string} text */
function sentence(text) {
  return `${text[0].toUpperCase()}${text.slice(1)}.`;
}

/** @param {Facts} facts */
function qualityCaveats({ quality, events }) {
  const flaws = events.flatMap((event) =>
    SAMPLE_FLAWS.filter(([flaw]) => flawShare(event, flaw) > NOTABLE_SHARE).map(
      ([flaw, label]) => `${label}: ${percent(flawShare(event, flaw))} of ${event.name}.`,
    ),
  );
  return [
    quality.complete ? "" : "The archive was cut or damaged, so samples or names may be absent.",
    ...quality.warnings.map(sentence),
    ...flaws,
    ...quality.remarks,
  ].filter(Boolean);
}

/** @param {import("../model/store.js").Store} store */
export function caveats({ diffs }) {
  const missing = profile.objects.filter(({ holding }) => holding === "missing").length;
  return [
    ...qualityCaveats(profile),
    ...(missing ? [`The archive lacks the files of ${counted(missing, "object")}.`] : []),
    ...(diffs ? qualityCaveats(diffs.share.before).map((text) => `Baseline: ${text}`) : []),
  ];
}

/**
 * Says in words how far an event's figures can be trusted.
 * @param {import("../model/data.js").ProfileEvent} event
 */
function verdict(event) {
  const { headline, lost_percent: lost, margin = 0 } = event.quality;
  if (!event.samples) return "There are no samples to judge by.";
  if (/^(INCOMPLETE|OVERSTATED)/.test(headline))
    return headline === "OVERSTATED"
      ? "No: the samples stand for more than really happened."
      : "Only in part: some of the run is missing, so the shares may be off.";
  const doubts = [
    margin >= ROUGH_MARGIN && `with only ${counted(event.samples, "sample")}, shares are rough`,
    lost > 100 * NOTABLE_SHARE && `about ${percent(lost / 100)} of the samples were lost`,
    headline === "possibly incomplete" && "some of the run may be missing",
    headline.startsWith("complete for") && `it is ${headline}`,
    flawShare(event, "unnamed") > NOTABLE_SHARE && "some code has no name",
    flawShare(event, "truncated") + flawShare(event, "unwind_failed") > NOTABLE_SHARE &&
      "some stacks lack their outer callers, whose totals are too low",
    headline.includes("audited") &&
      "the samples could not all be checked against the kernel's count",
  ].filter(Boolean);
  return doubts.length
    ? `With care: ${doubts.join("; ")}.`
    : "Yes: the samples agree with the kernel's own count, and their stacks are whole and named.";
}

/**
 * @param {string} title
 * @param {(string | undefined)[][]} rows Terms and values. One without a value is left out.
 */
function listCard(title, rows) {
  const list = element("dl", "");
  for (const [term, value] of rows)
    if (value) list.append(element("dt", "", `${term}`), element("dd", "", value));
  return list.hasChildNodes() && element("section", "card", element("h2", "", title), list);
}

/**
 * @param {string} title
 * @param {string[]} columns
 * @param {string[][]} rows
 */
function tableCard(title, columns, rows) {
  /**
   * @param {"th" | "td"} tag
   * @param {string[]} cells
   */
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const body = element("tbody", "");
  for (const cells of rows) body.append(row("td", cells));
  const table = element("table", "", element("thead", "", row("th", columns)), body);
  return rows.length > 0 && element("section", "card whole", element("h2", "", title), table);
}

/**
 * @param {string} title
 * @param {Facts} facts
 */
function sourceCard(title, facts) {
  const [start, duration] = whenAndHowLong(facts);
  const keys = new Set(facts.sources.flatMap(({ labels }) => Object.keys(labels)));
  return listCard(title, [
    ["Target", distinct(facts, (source) => source.target)],
    ["Started", start],
    ["Duration", duration],
    ["Host", distinct(facts, (source) => source.host)],
    ["CPU", distinct(facts, (source) => source.cpu_model)],
    ["Architecture", distinct(facts, (source) => source.architecture)],
    ["Kernel", distinct(facts, (source) => source.kernel)],
    ["Recorded by", distinct(facts, (source) => source.tool)],
    ["Recordings", facts.sources.length > 1 ? grouped(facts.sources.length) : ""],
    ["Selection", profile.selection],
    ...[...keys].map((key) => [key, distinct(facts, ({ labels }) => labels[key])]),
  ]);
}

/** @param {import("../model/data.js").ProfileEvent} event */
function qualityCard(event) {
  const { headline, audit, caveat, lost, lost_percent, throttled } = event.quality;
  return listCard(`Quality of ${event.name}`, [
    ["Coverage", headline],
    ["Audit", audit.text],
    ["Precision", caveat],
    ["Samples lost", grouped(lost) + (lost ? ` (about ${percent(lost_percent / 100)})` : "")],
    ["Times throttled", grouped(throttled)],
    ...SAMPLE_FLAWS.map(([flaw, label]) => [label, percent(flawShare(event, flaw))]),
  ]);
}

function eventsCard() {
  const shapes = { flat: "none", stacks: "stacks", arcs: "arcs, not stacks" };
  const rows = profile.events.map(({ name, samples, weight, unit, frequency, period, shape }) => [
    name,
    grouped(samples),
    amount(weight, unit),
    frequency ? `${frequency} Hz` : period ? `every ${amount(period, unit)}` : "",
    shapes[shape],
  ]);
  return tableCard("Events", ["Name", "Samples", "In all", "Sampled", "Callers"], rows);
}

function objectsCard() {
  const rows = profile.objects.map(({ name, build_id, holding, reason, has_lines }) => [
    name,
    build_id,
    (holding === "names" ? "names only" : holding) + (reason && `: ${reason}`),
    has_lines ? "yes" : "no",
  ]);
  return tableCard("Objects", ["Name", "Build ID", "Binary", "Line numbers"], rows);
}

export class RecordingView {
  /** @param {import("../model/store.js").Store} store */
  constructor(store) {
    this.store = store;
  }

  render() {
    if (byId("facts").hasChildNodes()) return;
    const { diffs } = this.store;
    const warnings = caveats(this.store).map((text) => element("p", "notice warning", text));
    fill(byId("facts"), [
      listCard(
        "Can this profile be trusted?",
        profile.events.map((event) => [event.name, verdict(event)]),
      ),
      warnings.length > 0 &&
        element("section", "card whole", element("h2", "", "Caveats"), ...warnings),
      sourceCard("Recording", profile),
      diffs && sourceCard("Baseline", diffs.share.before),
      ...profile.events.map(qualityCard),
      eventsCard(),
      objectsCard(),
    ]);
  }
}
