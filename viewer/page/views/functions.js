// The table of functions with their self and total costs.
import { profile } from "../model/data.js";
import { byId, element, fill, say, swatch, typedById } from "../dom.js";
import { amount, baseName, fileAndLine, grouped, percent } from "../format.js";
import { Memo } from "../model/store.js";
import { FunctionTable, NAME_COLUMN } from "./table.js";

/**
 * @param {HTMLSelectElement} menu
 * @param {string[]} paths With repeats and blanks.
 * @param {string} chosen
 */
function fillPathMenu(menu, paths, chosen) {
  const options = [...new Set([...paths, chosen])]
    .filter(Boolean)
    .map((path) => [path === baseName(path) ? path : `${baseName(path)} (${path})`, path])
    .sort()
    .map(([label, path]) => new Option(label, path));
  fill(menu, [new Option("All", ""), ...options]);
  menu.value = chosen;
}

export class FunctionsView {
  /**
   * @param {import("../model/store.js").Store} store
   * @param {import("./colours.js").Palette} palette
   */
  constructor(store, palette) {
    this.store = store;
    this.palette = palette;
    this.table = new FunctionTable(byId("function-table"), store, "functionOrder");
    this.objects = typedById("object-filter", HTMLSelectElement);
    this.files = typedById("file-filter", HTMLSelectElement);
    this.menuMemo = new Memo();
    this.objects.addEventListener("change", () =>
      store.update({ object: this.objects.value, file: "", trail: [] }),
    );
    this.files.addEventListener("change", () =>
      store.update({ file: this.files.value, trail: [] }),
    );
  }

  /** @param {number[]} sampled */
  fillMenus(sampled) {
    const { costs, state } = this.store;
    if (!this.menuMemo.changed(costs, state.object, state.file)) return;
    const all = sampled.map((number) => profile.functions[number]);
    const within = all.filter(({ object }) => !state.object || object === state.object);
    fillPathMenu(
      this.objects,
      all.map(({ object }) => object),
      state.object,
    );
    fillPathMenu(
      this.files,
      within.map(({ file }) => file),
      state.file,
    );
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
    const { costs, hasTotals, state, whole } = this.store;
    const { weight, samples } = costs;
    const { functions } = profile;
    /** @type {import("./table.js").Column[]} */
    const columns = [
      ...this.costColumns("Self", weight.functionSelf),
      {
        title: "Self samples",
        className: "number count quiet optional",
        value: (number) => samples.functionSelf[number],
        show: (number) => grouped(samples.functionSelf[number]),
      },
      ...(hasTotals ? this.costColumns("Total", weight.functionTotal) : []),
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
    // The order in which ties stay.
    sampled.sort((a, b) => weight.functionTotal[b] - weight.functionTotal[a]);
    this.fillMenus(sampled);
    const isCharged = profile.charged[state.event] && this.store.event.name !== "wall";
    const waits = isCharged ? " A wait is the self cost of the code that asked for it." : "";
    say("function-basis", `Shares are of ${whole}. Total includes callees.${waits}`);
    this.table.show(columns, sampled, (number) => {
      const { object, file } = functions[number];
      return (!state.object || object === state.object) && (!state.file || file === state.file);
    });
  }
}
