// What the reader has chosen, and what follows from it. Views read it and change it by update().
import { profile } from "./data.js";
import { Comparison } from "./comparison.js";
import { addArcTotals, selectCosts, Tree } from "./tree.js";

/**
 * @typedef {object} Choices
 * @property {string} view The id of the visible panel.
 * @property {number} event
 * @property {[number, number] | null} range
 * @property {number | null} lane
 * @property {string} search
 * @property {number} selected A function, or 0 for none.
 * @property {boolean} inverted
 * @property {number[]} zoom The functions on the way from the root to the frame that fills the view.
 * @property {boolean} fold Whether a long trunk of the flame graph is folded.
 * @property {boolean} showBefore Whether the flame graph has the baseline's widths.
 * @property {boolean} absolute Whether changes are amounts rather than shares.
 * @property {boolean} dark
 */

/**
 * @param {string} search
 * @returns {Uint8Array | null} For each function, whether it matches.
 */
function findMatches(search) {
  const text = search.trim();
  if (!text) return null;
  let matches = (/** @type {string} */ name) => name.toLowerCase().includes(text.toLowerCase());
  if (/^\/.+\/$/.test(text)) {
    try {
      const pattern = new RegExp(text.slice(1, -1));
      matches = (name) => pattern.test(name);
    } catch {
      // Not a pattern after all, or not yet: look for the text as it stands.
    }
  }
  return Uint8Array.from(profile.functions, ({ name }, i) => Number(i > 0 && matches(name)));
}

/** What something was last made from, so that it is made again only when that changes. */
export class Inputs {
  /** @type {unknown[]} */
  last = [];

  /** @param {...unknown} inputs */
  changed(...inputs) {
    const same = inputs.every((input, i) => input === this.last[i]);
    this.last = inputs;
    return !same;
  }
}

export class Store {
  /**
   * @param {import("./data.js").Stacks} stacks
   * @param {import("./comparison.js").Diffs | null} diffs
   */
  constructor(stacks, diffs) {
    /** @type {Choices} */
    this.state = {
      view: "flame",
      event: 0,
      range: null,
      lane: null,
      search: "",
      selected: 0,
      inverted: profile.inverted,
      zoom: [],
      fold: true,
      showBefore: false,
      absolute: false,
      dark: matchMedia("(prefers-color-scheme: dark)").matches,
    };
    this.stacks = stacks;
    this.diffs = diffs;
    this.tree = new Tree(stacks);
    this.costs = this.select();
    this.comparison = this.compare();
    /** @type {Uint8Array | null} */
    this.matches = null;
    this.onChange = () => {};
    this.state.selected = this.heaviest(this.costs.weight.functionSelf);
  }

  get event() {
    return profile.events[this.state.event];
  }

  get hasStacks() {
    return this.event.shape === "stacks";
  }

  get hasTotals() {
    return this.hasStacks || (this.event.shape === "arcs" && !this.narrowed);
  }

  /** Whether the costs are those of only a part of the recording. */
  get narrowed() {
    return this.state.range !== null || this.state.lane !== null;
  }

  /** @param {Partial<Choices>} changes */
  update(changes) {
    Object.assign(this.state, changes);
    if ("event" in changes || "range" in changes || "lane" in changes) this.costs = this.select();
    if ("event" in changes || "absolute" in changes) this.comparison = this.compare();
    if ("search" in changes) this.matches = findMatches(this.state.search);
    this.onChange();
  }

  select() {
    const costs = selectCosts(this.tree, this.stacks.rows, this.state);
    if (!this.narrowed) addArcTotals(costs, this.state.event);
    return costs;
  }

  /** Null if there is no baseline, or it has nothing of this event. */
  compare() {
    const diff = this.diffs?.[this.state.absolute ? "absolute" : "share"];
    const { name, unit } = this.event;
    const changes = diff?.events.find((event) => event.name === name && event.unit === unit);
    if (!diff || !changes) return null;
    const whole = { event: this.state.event, range: null, lane: null };
    return new Comparison(diff, changes, selectCosts(this.tree, this.stacks.baseline_rows, whole));
  }

  /**
   * The function with the most of something among those that match the search, or 0.
   * @param {Float64Array} amounts By function.
   */
  heaviest(amounts) {
    let best = 0;
    amounts.forEach((value, i) => {
      if (value > amounts[best] && (!this.matches || this.matches[i])) best = i;
    });
    return best;
  }
}
