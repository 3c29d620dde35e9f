// The panel beside the views: the selected function's costs, callers and callees.
import { changeLabel } from "./changes.js";
import { profile } from "../model/data.js";
import { button, byId, element, fill, isRepeat, withBar } from "../dom.js";
import { amount, baseName, counted, fileAndLine, percent } from "../format.js";
import { Memo } from "../model/store.js";
import { waitLists } from "./waits.js";

const FIRST_NEIGHBOURS = 8;
const TRAIL_SHOWN = 3;

/** @typedef {{number: number, weight: number, calls: number}} Neighbour */

/**
 * Where the browser denies the clipboard, the name is selected for the reader to copy.
 * @param {string} text
 * @param {HTMLElement} shown
 */
function copyButton(text, shown) {
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      control.textContent = "Copied";
    } catch {
      shown.textContent = text;
      getSelection()?.selectAllChildren(shown);
      control.textContent = "Press Ctrl+C";
    }
  };
  const control = button("", copy, "Copy name");
  return control;
}

export class Details {
  /** @param {import("../model/store.js").Store} store */
  constructor(store) {
    this.store = store;
    this.panel = byId("details");
    /** The function whose lists are shown in full. */
    this.unfolded = 0;
    this.memo = new Memo();
  }

  render() {
    const { state, costs, comparison, hasTotals } = this.store;
    const { selected, trail, view } = state;
    if (!this.memo.changed(selected, trail, view, costs, comparison, this.unfolded)) return;
    this.renderBrief();
    this.panel.hidden = state.view === "recording" || !state.selected;

    const about = profile.functions[state.selected];
    const place = [fileAndLine(about), baseName(about.object)].filter(Boolean).join(" · ");
    const origin = element("p", "quiet name", place);
    origin.title = `${about.object}\n${about.file}`;
    const name = element("h2", "", about.name);
    const hadFocus = this.panel.contains(document.activeElement);
    const canAnnotate = view !== "code";
    const showCode = () => this.store.pick(selected, { view: "code" });
    fill(this.panel, [
      trail.length > 0 && this.trail(),
      name,
      origin,
      element("div", "figures", this.figure("self"), hasTotals && this.figure("total")),
      element(
        "div",
        "actions",
        copyButton(about.fullName, name),
        canAnnotate && button("", showCode, "Show code"),
      ),
      ...waitLists(selected, (number) => this.walkTo(number)),
      ...this.list("Callers", this.neighbours("caller")),
      ...this.list("Callees", this.neighbours("callee")),
    ]);
    name.tabIndex = -1;
    name.title = about.fullName;
    if (this.unfolded !== selected) this.panel.scrollTop = 0;
    if (hadFocus) name.focus({ preventScroll: true });
  }

  /** For a narrow window, where the panel is off the screen. */
  renderBrief() {
    const { state, costs, hasTotals, whole } = this.store;
    const { functionSelf, functionTotal, all } = costs.weight;
    const total = hasTotals ? `, total ${percent(functionTotal[state.selected] / all)}` : "";
    byId("brief").hidden = !state.selected || !["functions", "changes"].includes(state.view);
    fill(byId("brief"), [
      element("span", "name", profile.functions[state.selected].name),
      element(
        "span",
        "",
        `Self ${percent(functionSelf[state.selected] / all)}${total} of ${whole}`,
      ),
    ]);
  }

  /** The last steps of the walk. Each leads back to its function. */
  trail() {
    const { trail } = this.store.state;
    const first = Math.max(0, trail.length - TRAIL_SHOWN);
    const steps = trail.slice(first).map((number, i) => {
      const goBack = () => this.store.pick(number, { trail: trail.slice(0, first + i) });
      const step = button("plain", goBack, profile.functions[number].name);
      step.title = profile.functions[number].name;
      return step;
    });
    return element("div", "trail", first > 0 && "…", ...steps);
  }

  /** @param {number} number */
  walkTo(number) {
    const { trail, selected } = this.store.state;
    if (number !== selected) this.store.pick(number, { trail: [...trail, selected] });
  }

  /** @param {"self" | "total"} part */
  figure(part) {
    const { state, costs, comparison, event, narrowed, whole } = this.store;
    const key = part === "self" ? "functionSelf" : "functionTotal";
    const weight = costs.weight[key][state.selected];
    const change = narrowed ? null : comparison?.changes.get(state.selected)?.[part];
    return element(
      "div",
      "",
      element("p", "quiet", part === "self" ? "Self" : "Total"),
      element("b", "", percent(weight / costs.weight.all)),
      element("p", "quiet", `of ${whole}`),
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
   * @returns {import("../dom.js").Child[]}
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
      element("h3", "", title, element("span", "", `these calls, of ${this.store.whole}`)),
      shown.length ? rows : element("p", "quiet", "None recorded"),
      left > 0 && button("neighbour bar quiet", unfold, `${left} more…`),
    ];
  }

  /** @param {Neighbour} neighbour */
  row({ number, weight, calls }) {
    const { name } = profile.functions[number];
    const row = button(
      "neighbour",
      (click) => isRepeat(click) || this.walkTo(number),
      element("span", "", name),
      calls >= 0 && element("span", "quiet", counted(calls, "call")),
      weight !== 0 && element("span", "", percent(weight / this.store.costs.weight.all)),
    );
    row.title = name;
    return row;
  }
}
