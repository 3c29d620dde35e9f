// The baseline of a differential page. The statistics are those of `opar diff`, worked out there.
import { profile } from "./data.js";

/**
 * As in schemas/diff.schema.json.
 * @typedef {Record<"before"|"after"|"change"|"low"|"high", number> & {significant: boolean}} Change
 * @typedef {{self: Change, total?: Change}} Changes
 * @typedef {"grew" | "shrank" | "caller" | "unchanged"} Verdict
 * @typedef {Changes & {label: string, verdict: Verdict, scaled?: Changes}} ChangedFunction
 * @typedef {object} ChangedEvent
 * @property {string} name
 * @property {string} unit
 * @property {Change} overall
 * @property {{kind: string, description: string, share_factor: number}} basis
 * @property {ChangedFunction[]} functions
 * @typedef {"sources" | "start" | "duration" | "events" | "quality"} Fact
 * @typedef {Pick<import("./data.js").Summary, Fact>} Facts
 * @typedef {{confidence: number, before: Facts, events: ChangedEvent[]}} Diff
 * @typedef {Record<"share" | "absolute", Diff>} Diffs
 */

export class Comparison {
  /**
   * @param {Diff} diff
   * @param {ChangedEvent} event
   * @param {import("./tree.js").Costs} costs The baseline's.
   */
  constructor(diff, event, costs) {
    this.confidence = diff.confidence;
    this.event = event;
    this.costs = costs;
    // On a differential page, functions have one name each, which includes the place.
    const numbers = new Map(profile.functions.map(({ name }, i) => [name, i]));
    const numberOf = (/** @type {ChangedFunction} */ { label }) => numbers.get(label) ?? 0;
    /** @type {Map<number, ChangedFunction>} In the order of `opar diff`. */
    this.changes = new Map(
      event.functions.map((row) => [numberOf(row), { ...row, ...row.scaled }]),
    );
  }

  /** @param {Verdict[]} verdicts */
  count(...verdicts) {
    return this.event.functions.filter(({ verdict }) => verdicts.includes(verdict)).length;
  }

  /** @param {number} number Of a function. */
  isSignificant(number) {
    const row = this.changes.get(number);
    return Boolean(row?.self.significant || row?.total?.significant);
  }
}
