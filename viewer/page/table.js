// A table of functions that sorts by any column. Only its first rows are made, until more are asked.
import { profile } from "./data.js";
import { button, element, fill, withBar } from "./dom.js";
import { counted } from "./format.js";

const FIRST_ROWS = 100;

/**
 * Each function is given the number of a row's function.
 * @typedef {object} Column
 * @property {string} title
 * @property {string} className
 * @property {(number: number) => number | string} value To sort by.
 * @property {(number: number) => import("./dom.js").Child} [show] If that is not what to show.
 * @property {(number: number) => number} [bar] From 0 to 1.
 */

/** @type {Column} */
export const NAME_COLUMN = {
  title: "Function",
  className: "",
  value: (number) => profile.functions[number].name,
};

export class FunctionTable {
  /**
   * @param {HTMLElement} parent
   * @param {import("./store.js").Store} store
   * @param {string} sortedBy The title of a column, or "" for the order in which rows are given.
   */
  constructor(parent, store, sortedBy) {
    this.parent = parent;
    this.store = store;
    this.sortedBy = sortedBy;
    this.descending = true;
    this.limit = FIRST_ROWS;
    /** @type {Column[]} */
    this.columns = [];
    /** @type {number[]} */
    this.numbers = [];
  }

  /**
   * @param {Column[]} columns
   * @param {number[]} numbers The functions, of which those that match the search are shown.
   */
  show(columns, numbers) {
    const { matches } = this.store;
    this.columns = columns;
    this.numbers = matches ? numbers.filter((number) => matches[number]) : numbers;
    this.render();
  }

  sorted() {
    const column = this.columns.find(({ title }) => title === this.sortedBy);
    if (!column) return this.numbers;
    const sign = this.descending ? -1 : 1;
    return this.numbers
      .map((number) => ({ number, value: column.value(number) }))
      .sort((a, b) => (a.value < b.value ? -sign : a.value > b.value ? sign : 0))
      .map(({ number }) => number);
  }

  render() {
    const { parent, columns } = this;
    const focused = parent.contains(document.activeElement) ? document.activeElement?.tagName : "";
    const numbers = this.sorted().slice(0, this.limit);
    const body = element("tbody", "");
    fill(
      body,
      numbers.map((number, i) => this.row(number, numbers[i - 1], numbers[i + 1])),
    );
    // Tab stops at one row; the arrows do the rest.
    const current = body.rows[Math.max(0, numbers.indexOf(this.store.state.selected))];
    if (current) current.tabIndex = 0;

    const head = element("tr", "", ...columns.map((column) => this.heading(column)));
    const left = this.numbers.length - numbers.length;
    const showMore = () => {
      this.limit *= 4;
      this.render();
    };
    fill(parent, [
      element("table", "", element("thead", "", head), body),
      left > 0 && button("more", showMore, `Show more (${counted(left, "function")} left)`),
      !numbers.length && element("p", "more quiet", "There is no function to show."),
    ]);
    if (focused === "TR") current?.focus();
    else if (focused) head.querySelector("[aria-sort]")?.querySelector("button")?.focus();
  }

  /** @param {Column} column */
  heading({ title, className }) {
    const sort = () => {
      const numeric = /number|interval/.test(className);
      this.descending = this.sortedBy === title ? !this.descending : numeric;
      this.sortedBy = title;
      this.render();
    };
    const cell = element("th", className, button("plain", sort, title));
    if (title === this.sortedBy)
      cell.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    return cell;
  }

  /**
   * @param {number} number
   * @param {number | undefined} above
   * @param {number | undefined} below
   */
  row(number, above, below) {
    const { store } = this;
    const cells = this.columns.map(({ className, value, show, bar }) => {
      const cell = element("td", className, show ? show(number) : `${value(number)}`);
      return bar ? withBar(cell, bar(number)) : cell;
    });
    const row = element("tr", "", ...cells);
    row.tabIndex = -1;
    row.title = profile.functions[number].name;
    row.setAttribute("aria-current", `${number === store.state.selected}`);
    row.addEventListener("click", () => store.update({ selected: number }));
    row.addEventListener("keydown", (key) => {
      const selected = { ArrowUp: above, ArrowDown: below, Enter: number }[key.key];
      if (selected === undefined) return;
      key.preventDefault();
      store.update({ selected });
    });
    return row;
  }
}
