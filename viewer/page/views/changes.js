// The table of `opar diff`.
import { byId, choice, element } from "../dom.js";
import { amount, counted, percent, signed } from "../format.js";
import { FunctionTable, NAME_COLUMN } from "./table.js";

const VERDICTS = ["grew", "shrank", "caller", "unchanged"];

/**
 * Formats the values of a comparison. Shares come as percentages, and their changes are points.
 * @param {import("../model/store.js").Store} store
 */
function changeFormats({ state, event }) {
  const size = (/** @type {number} */ value) =>
    state.absolute ? amount(value, event.unit) : percent(value / 100);
  const step = (/** @type {number} */ value) =>
    signed(value, state.absolute ? size : (points) => points.toFixed(2));
  return { size, step };
}

/**
 * A change with its sign, coloured only if it is beyond noise.
 * @param {import("../model/store.js").Store} store
 * @param {import("../model/comparison.js").Change} change
 */
export function changeLabel(store, { change, significant }) {
  const className = !significant ? "quiet" : change > 0 ? "grew" : "shrank";
  return element("span", className, changeFormats(store).step(change));
}

export class ChangesView {
  /** @param {import("../model/store.js").Store} store */
  constructor(store) {
    this.store = store;
    this.table = new FunctionTable(byId("change-table"), store, "changeOrder");
    this.showScale = choice(
      "scale",
      [
        ["Relative", false],
        ["Absolute", true],
      ],
      (absolute) => store.update({ absolute }),
    );
  }

  render() {
    const { comparison, event, state, narrowed } = this.store;
    this.showScale(state.absolute);
    if (!comparison) {
      byId("verdict").textContent = `The baseline has no ${event.name} to compare.`;
      return this.table.show([], []);
    }
    const numbers = [...comparison.changes.keys()];
    const changed = comparison.count("grew", "shrank");
    const callers = comparison.count("caller");
    const { before, after } = comparison.event.overall;
    byId("verdict").textContent =
      `${amount(before, event.unit)} before, ${amount(after, event.unit)} after. ` +
      `${changed || "None"} of ${counted(numbers.length, "function")} changed beyond noise ` +
      `(${comparison.confidence}% confidence over all)` +
      (callers ? `, with ${counted(callers, "caller")}. ` : ". ") +
      comparison.event.basis.description +
      (narrowed ? " This table is of the whole recordings." : "");
    this.table.show(this.columns(comparison), numbers);
  }

  /**
   * @param {import("../model/comparison.js").Comparison} comparison
   * @returns {import("./table.js").Column[]}
   */
  columns({ changes, event }) {
    const { size, step } = changeFormats(this.store);
    /**
     * @param {string} title
     * @param {string} className
     * @param {"self" | "total"} part
     * @param {"before" | "after" | "change" | "low"} key To sort by.
     * @param {(change: import("../model/comparison.js").Change) => import("../dom.js").Child} show
     * @returns {import("./table.js").Column}
     */
    const column = (title, className, part, key, show) => ({
      title,
      className,
      value: (number) => changes.get(number)?.[part]?.[key] ?? 0,
      show: (number) => {
        const change = changes.get(number)?.[part];
        return change ? show(change) : null;
      },
    });
    /** @param {import("../model/comparison.js").Change} change */
    const label = (change) => changeLabel(this.store, change);
    /** @param {import("../model/comparison.js").Change} change */
    const interval = ({ low, high }) => `${step(low)} to ${step(high)}`;
    const totals = [
      column("Total Δ", "number", "total", "change", label),
      column("Total interval", "interval quiet spare", "total", "low", interval),
    ];
    return [
      column("Before", "number optional", "self", "before", ({ before }) => size(before)),
      column("After", "number optional", "self", "after", ({ after }) => size(after)),
      column("Self Δ", "number", "self", "change", label),
      column("Self interval", "interval quiet optional", "self", "low", interval),
      ...(event.functions[0]?.total ? totals : []),
      {
        title: "Verdict",
        className: "number quiet optional",
        value: (number) => -VERDICTS.indexOf(changes.get(number)?.verdict ?? "unchanged"),
        show: (number) => changes.get(number)?.verdict.replace("unchanged", "") ?? null,
      },
      NAME_COLUMN,
    ];
  }
}
