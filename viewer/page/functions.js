// The table of functions with their self and total costs.
import { profile } from "./data.js";
import { byId, element, swatch } from "./dom.js";
import { amount, baseName, fileAndLine, grouped, percent } from "./format.js";
import { FunctionTable, NAME_COLUMN } from "./table.js";

export class FunctionsView {
  /**
   * @param {import("./store.js").Store} store
   * @param {import("./colours.js").Palette} palette
   */
  constructor(store, palette) {
    this.store = store;
    this.palette = palette;
    this.table = new FunctionTable(byId("function-table"), store, "Self");
  }

  /**
   * @param {string} title
   * @param {Float64Array} weights By function.
   * @returns {import("./table.js").Column[]}
   */
  costColumns(title, weights) {
    const { costs, event } = this.store;
    const value = (/** @type {number} */ number) => weights[number];
    const most = weights.reduce((a, b) => Math.max(a, b));
    const bar = (/** @type {number} */ number) => weights[number] / most;
    const show = (/** @type {number} */ number) => percent(weights[number] / costs.weight.all);
    return [
      { title, className: "number", value, bar, show },
      {
        title: `${title} ${event.unit === "nanoseconds" ? "time" : "sum"}`,
        className: "number quiet optional",
        value,
        show: (number) => amount(weights[number], event.unit),
      },
    ];
  }

  /** @param {string} object */
  objectLabel(object) {
    const colour = this.palette.ofObject(object, this.store.state.dark);
    return object && element("span", "", swatch(colour), baseName(object));
  }

  render() {
    const { costs, hasTotals } = this.store;
    const { weight, samples } = costs;
    const { functions } = profile;
    /** @type {import("./table.js").Column[]} */
    const columns = [
      ...this.costColumns("Self", weight.functionSelf),
      ...(hasTotals ? this.costColumns("Total", weight.functionTotal) : []),
      {
        title: "Samples",
        className: "number quiet optional",
        value: (number) => samples.functionSelf[number],
        show: (number) => grouped(samples.functionSelf[number]),
      },
      NAME_COLUMN,
      {
        title: "Object",
        className: "place optional",
        value: (number) => baseName(functions[number].object),
        show: (number) => this.objectLabel(functions[number].object),
      },
      {
        title: "Source",
        className: "place spare",
        value: (number) => fileAndLine(functions[number]),
      },
    ];
    const sampled = [...functions.keys()].filter(
      (number) => weight.functionTotal[number] || samples.functionTotal[number],
    );
    this.table.show(columns, sampled);
  }
}
