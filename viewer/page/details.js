// The panel beside the views: the selected function's costs, callers and callees.
import { changeLabel } from "./changes.js";
import { profile } from "./data.js";
import { button, byId, element, fill, withBar } from "./dom.js";
import { amount, baseName, counted, fileAndLine, percent } from "./format.js";
import { Inputs } from "./store.js";

const FIRST_NEIGHBOURS = 8;

/** @typedef {{number: number, weight: number, calls: number}} Neighbour */

export class Details {
  /** @param {import("./store.js").Store} store */
  constructor(store) {
    this.store = store;
    this.panel = byId("details");
    /** The function whose lists are shown in full. */
    this.unfolded = 0;
    this.inputs = new Inputs();
  }

  render() {
    const { state, costs, comparison, hasTotals } = this.store;
    if (!this.inputs.changed(state.selected, state.view, costs, comparison, this.unfolded)) return;
    this.panel.hidden = state.view === "recording" || !state.selected;

    const about = profile.functions[state.selected];
    const place = [baseName(about.object), fileAndLine(about)].filter(Boolean).join(" · ");
    const origin = element("p", "quiet", place);
    origin.title = `${about.object}\n${about.file}`;
    const name = element("h2", "", about.name);
    const hadFocus = this.panel.contains(document.activeElement);
    const canAnnotate = state.view !== "code" && profile.listed.includes(state.selected);
    fill(this.panel, [
      name,
      origin,
      element("div", "figures", this.figure("self"), hasTotals && this.figure("total")),
      canAnnotate && button("", () => this.store.update({ view: "code" }), "Show code"),
      ...this.list("Callers", this.neighbours("caller")),
      ...this.list("Callees", this.neighbours("callee")),
    ]);
    name.tabIndex = -1;
    if (hadFocus) name.focus();
  }

  /** @param {"self" | "total"} part */
  figure(part) {
    const { state, costs, comparison, event, narrowed } = this.store;
    const key = part === "self" ? "functionSelf" : "functionTotal";
    const weight = costs.weight[key][state.selected];
    const change = narrowed ? null : comparison?.changes.get(state.selected)?.[part];
    return element(
      "div",
      "",
      element("p", "quiet", part === "self" ? "Self" : "Total"),
      element("b", "", percent(weight / costs.weight.all)),
      element("p", "quiet", amount(weight, event.unit)),
      element("p", "quiet", counted(costs.samples[key][state.selected], "sample")),
      change
        ? element("p", "", changeLabel(this.store, change), state.absolute ? "" : " points")
        : null,
    );
  }

  /**
   * From the stacks if there are any, and otherwise from the profile's arcs.
   * @param {"caller" | "callee"} side
   * @returns {Neighbour[]}
   */
  neighbours(side) {
    const { state, costs, hasStacks } = this.store;
    if (!hasStacks) {
      const own = side === "caller" ? "callee" : "caller";
      return profile.arcs
        .filter((arc) => arc.event === state.event && arc[own] === state.selected)
        .map((arc) => ({ number: arc[side], weight: arc.weight, calls: arc.calls }));
    }
    const weights = costs.weight[side === "caller" ? "callers" : "callees"](state.selected);
    return [...weights.keys()]
      .filter((number) => number > 0 && weights[number])
      .map((number) => ({ number, weight: weights[number], calls: -1 }));
  }

  /**
   * @param {string} title
   * @param {Neighbour[]} neighbours
   * @returns {import("./dom.js").Child[]}
   */
  list(title, neighbours) {
    const { selected } = this.store.state;
    neighbours.sort((a, b) => b.weight - a.weight || b.calls - a.calls);
    const shown = this.unfolded === selected ? neighbours : neighbours.slice(0, FIRST_NEIGHBOURS);
    const whole = Math.max(this.store.costs.weight.functionTotal[selected], shown[0]?.weight ?? 0);
    const rows = element("div", title.toLowerCase());
    fill(
      rows,
      shown.map((neighbour) => withBar(this.row(neighbour), neighbour.weight / whole)),
    );
    const unfold = () => {
      this.unfolded = selected;
      this.render();
    };
    const left = neighbours.length - shown.length;
    return [
      element("h3", "", title),
      shown.length ? rows : element("p", "quiet", "None recorded"),
      left > 0 && button("neighbour bar quiet", unfold, `${left} more…`),
    ];
  }

  /** @param {Neighbour} neighbour */
  row({ number, weight, calls }) {
    const { name } = profile.functions[number];
    const row = button(
      "neighbour",
      () => this.store.update({ selected: number }),
      element("span", "", name),
      calls >= 0 && element("span", "quiet", counted(calls, "call")),
      weight !== 0 && element("span", "", percent(weight / this.store.costs.weight.all)),
    );
    row.title = name;
    return row;
  }
}
