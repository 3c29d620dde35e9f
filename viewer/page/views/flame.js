// The flame graph. The canvas holds only the rows that are scrolled into view.
import { changeColour, INK_ON_COLOUR, MATCH_COLOUR, neutralColour } from "./colours.js";
import { profile } from "../model/data.js";
import { byId, choice, element, fill, freshContext, hideTooltip, say } from "../dom.js";
import { isRepeat, showTooltip, swatch, themed, typedById } from "../dom.js";
import { amount, baseName, counted, fileAndLine, percent } from "../format.js";
import { Frame } from "./frames.js";
import { savePicture } from "./picture.js";
import { ROW_HEIGHT, Rows } from "./rows.js";
import { Memo } from "../model/store.js";

const NARROWEST_LABEL = 26;
const LEGEND_OBJECTS = 5;

/**
 * Puts an ellipsis in the place of a function's scope, which ends as in text_find_own_name().
 * @param {string} name
 */
function withoutScope(name) {
  let depth = 0;
  let start = 0;
  for (const { 0: mark, index } of name.matchAll(/[(<[{)>\]}]|::|\.(?=[a-z_])/gi)) {
    if ("(<[{".includes(mark)) depth++;
    else if (")>]}".includes(mark)) depth--;
    else if (!depth) start = index + mark.length;
  }
  return start ? `…${name.slice(start)}` : name;
}

/**
 * Cuts a name to a width. Its scope goes first.
 * @param {CanvasRenderingContext2D} context
 * @param {string} whole
 * @param {number} width
 */
function fitLabel(context, whole, width) {
  const fits = whole.length * 3 <= width && context.measureText(whole).width <= width;
  const name = fits ? whole : withoutScope(whole);
  let label = name.slice(0, Math.ceil(width / 3));
  let length = label.length;
  for (let need; length > 0 && (need = context.measureText(label).width) > width;) {
    length = Math.min(length - 1, Math.floor((length * width) / need));
    label = `${name.slice(0, length)}…`;
  }
  return length > 1 || label === name ? label : "";
}

export class FlameView {
  /**
   * @param {import("../model/store.js").Store} store
   * @param {import("./colours.js").Palette} palette
   */
  constructor(store, palette) {
    this.store = store;
    this.palette = palette;
    this.canvas = typedById("flame-plot", HTMLCanvasElement);
    this.scroller = byId("flame-scroller");
    this.root = Frame.root(this.graph());
    this.zoomed = this.root;
    /** Where the keyboard is. */
    this.cursor = this.root;
    this.rows = new Rows(this.root, 0, false);
    this.greatestChange = 0;
    this.rowMemo = new Memo();

    this.showDirection = choice(
      "direction",
      [
        ["Top down", false],
        ["Inverted", true],
      ],
      (inverted) => store.update({ inverted, zoom: [] }),
    );
    this.showWidths = choice(
      "widths",
      [
        ["Before", true],
        ["After", false],
      ],
      (showBefore) => store.update({ showBefore }),
    );
    this.listen();
  }

  listen() {
    const { canvas, scroller, store } = this;
    byId("reset-zoom").addEventListener("click", () => store.update({ zoom: [] }));
    byId("fold").addEventListener("click", () => store.update({ fold: !store.state.fold }));
    byId("save-picture").addEventListener("click", () => this.save());
    scroller.addEventListener("scroll", () => this.draw());
    canvas.addEventListener("focus", () => this.draw());
    canvas.addEventListener("blur", () => this.draw());
    canvas.addEventListener("keydown", (key) => this.press(key));
    canvas.addEventListener("mouseleave", hideTooltip);
    canvas.addEventListener("mousemove", (pointer) => this.hover(pointer));
    canvas.addEventListener("click", (pointer) => {
      const frame = this.frameAt(pointer);
      if (frame && !isRepeat(pointer)) this.zoomTo(frame);
    });
  }

  /** @returns {import("./frames.js").Graph} */
  graph() {
    const { tree, costs, comparison, state } = this.store;
    const before = comparison?.costs ?? null;
    return before && state.showBefore
      ? { tree, costs: before, other: costs, inverted: state.inverted }
      : { tree, costs, other: before, inverted: state.inverted };
  }

  render() {
    const { state, comparison } = this.store;
    const graph = this.graph();
    const { costs, other, inverted } = this.root.graph;
    if (costs !== graph.costs || other !== graph.other || inverted !== graph.inverted) {
      this.root = Frame.root(graph);
      this.cursor = this.root.follow(inverted === graph.inverted ? this.cursor.path : []);
    }
    // A selection may lack the frame, and a caller of it is not what the reader chose.
    const reached = this.root.follow(state.zoom);
    const zoomed = reached.depth === state.zoom.length ? reached : this.root;
    const moved = zoomed.depth !== this.zoomed.depth || inverted !== graph.inverted;
    if (zoomed.parent && `${zoomed.path}` !== `${this.zoomed.path}`) this.cursor = zoomed;
    this.zoomed = zoomed;

    this.showDirection(state.inverted);
    this.showWidths(state.showBefore);
    byId("widths").hidden = !comparison;
    byId("reset-zoom").hidden = zoomed === this.root;
    say("flame-notice", this.notice());
    fill(
      byId("legend"),
      this.legend().map(([label, colour]) => element("li", "", swatch(colour), label)),
    );

    const width = this.canvas.clientWidth;
    if (this.rowMemo.changed(zoomed, width, state.fold)) this.layOut(width);
    fill(byId("flame-status"), [
      element("span", "name", `${profile.functions[this.cursor.function].name}: `),
      element("span", "", this.describe(this.cursor).join("; ")),
    ]);
    if (moved) this.bringIntoView(zoomed);
    this.draw();
  }

  /** @param {number} width */
  layOut(width) {
    const { state, comparison } = this.store;
    this.rows = new Rows(this.zoomed, width, state.fold, state.lane !== null);
    const { frames, foldable } = this.rows;
    say("fold", foldable ? `${state.fold ? "Unfold" : "Fold"} ${foldable} outer callers` : "");
    byId("flame-extent").style.height = `${this.rows.top(frames.length)}px`;
    if (!frames[this.cursor.depth]?.includes(this.cursor)) this.cursor = this.zoomed;
    this.greatestChange = 0;
    for (const frame of comparison ? frames.flat() : [])
      this.greatestChange = Math.max(this.greatestChange, Math.abs(this.change(frame)));
  }

  notice() {
    const { event, comparison } = this.store;
    if (this.root.weight <= 0)
      return `There are no samples ${this.store.narrowed ? "in the selection" : "to draw"}.`;
    if (profile.differential && !comparison) return `The baseline has no ${event.name} to compare.`;
    if (comparison && this.store.narrowed)
      return "The selection is compared with all of the baseline. Noise is judged on the whole.";
    return this.store.hasStacks
      ? ""
      : "This event has no call stacks, so only inlined functions have callers here.";
  }

  legend() {
    const { dark } = this.store.state;
    return this.store.comparison
      ? [
          ["grew", changeColour(1, dark)],
          ["shrank", changeColour(-1, dark)],
          ["within noise", neutralColour(dark)],
        ]
      : [...this.palette.hues.keys()]
          .slice(0, LEGEND_OBJECTS)
          .map((object) => [baseName(object), this.palette.ofObject(object, dark)]);
  }

  /**
   * A frame's amounts before and after, on the basis of the comparison.
   * @param {Frame} frame
   */
  beforeAndAfter(frame) {
    const { absolute, showBefore } = this.store.state;
    const shown = frame.weight / (absolute ? 1 : this.root.weight);
    const other = frame.otherWeight / (absolute ? 1 : this.root.otherWeight) || 0;
    const factor = this.store.comparison?.event.basis.share_factor ?? 1;
    return showBefore ? [shown, other * factor] : [other, shown * factor];
  }

  /**
   * 0 unless the frame's function changed beyond noise. One that only carries out waits has no
   * verdict of its own, and follows those that asked for them.
   * @param {Frame} frame
   */
  change(frame) {
    const { comparison, tree, state } = this.store;
    const follows = profile.charged[state.event] && !comparison?.changes.has(frame.function);
    const judged = follows ? frame.nodes.map((node) => tree.asker[node]) : [frame.function];
    if (!judged.some((number) => comparison?.isSignificant(number))) return 0;
    const [before, after] = this.beforeAndAfter(frame);
    return after - before;
  }

  /** @param {Frame} frame */
  colour(frame) {
    const { matches, comparison, state } = this.store;
    if (matches) return matches[frame.function] ? MATCH_COLOUR : neutralColour(state.dark);
    if (!comparison) return this.palette.ofFunction(frame.function, state.dark);
    const change = this.change(frame);
    return change
      ? changeColour(change / this.greatestChange, state.dark)
      : neutralColour(state.dark);
  }

  /**
   * A frame's left edge and width. The callers of the zoomed frame fill the view too.
   * @param {import("./rows.js").Stretch} frame
   * @param {number} width Of the view.
   */
  extent(frame, width) {
    if (frame.depth <= this.zoomed.depth) return [0, width];
    const scale = width / this.zoomed.weight;
    return [(frame.start - this.zoomed.start) * scale, frame.weight * scale];
  }

  draw() {
    const { clientHeight, scrollTop } = this.scroller;
    const context = freshContext(this.canvas, clientHeight);
    context.translate(0, -Math.round(scrollTop));
    this.paint(context, scrollTop, scrollTop + clientHeight);
  }

  save() {
    const { state, event, costs, narrowed } = this.store;
    const caption = [
      byId("subtitle").textContent,
      `${amount(costs.weight.all, event.unit)} of ${event.name}${narrowed ? " selected" : ""}`,
      state.inverted && "inverted",
      this.zoomed.parent && `zoomed to ${percent(this.zoomed.weight / this.root.weight)} of that`,
      state.search && `search: ${state.search}`,
    ]
      .filter(Boolean)
      .join(" · ");
    const heading = { title: document.title, caption, legend: this.legend() };
    const height = this.rows.top(this.rows.frames.length);
    savePicture(heading, this.canvas.clientWidth, height, (context) =>
      this.paint(context, 0, height),
    );
  }

  /**
   * Draws the rows between two heights.
   * @param {CanvasRenderingContext2D} context
   * @param {number} from
   * @param {number} to
   */
  paint(context, from, to) {
    const viewWidth = this.canvas.clientWidth;
    const ink = themed("--text");
    const neutral = neutralColour(this.store.state.dark);
    const cursor = this.canvas.matches(":focus-visible") ? this.cursor : null;
    context.font = `12px ${getComputedStyle(this.canvas).fontFamily}`;
    context.strokeStyle = ink;

    context.fillStyle = neutral;
    for (const crumb of this.rows.crumbs) {
      const [x, width] = this.extent(crumb, viewWidth);
      context.fillRect(x, this.rows.top(crumb.depth), width, this.rows.height(crumb.depth) - 1);
    }
    for (const frame of this.rows.between(from, to)) {
      const [x, span] = this.extent(frame, viewWidth);
      const width = span > 2 ? span - 1 : span * 0.75;
      const y = this.rows.top(frame.depth);
      const legible = this.rows.height(frame.depth) === ROW_HEIGHT;
      const height = this.rows.height(frame.depth) - Number(legible);
      const colour = this.colour(frame);
      const faded = frame.depth < this.zoomed.depth;
      context.globalAlpha = faded ? 0.35 : legible ? 1 : 0.7;
      context.fillStyle = colour;
      context.fillRect(x, y, width, height);
      context.globalAlpha = 1;
      if (cursor ? frame === cursor : legible && width > 6 && this.isSelected(frame)) {
        context.lineWidth = cursor ? 2 : 1;
        context.strokeRect(x + 0.5, y + 0.5, width - 1, height - 1);
      }
      if (width < NARROWEST_LABEL || !legible) continue;
      context.fillStyle = faded || colour === neutral ? ink : INK_ON_COLOUR;
      const label = fitLabel(context, profile.functions[frame.function].name, width - 7);
      context.fillText(label, x + 4, y + 13);
    }
  }

  /** @param {Frame} frame */
  isSelected(frame) {
    return frame.function > 0 && frame.function === this.store.state.selected;
  }

  /** @param {MouseEvent} pointer */
  frameAt(pointer) {
    const y = pointer.offsetY + this.scroller.scrollTop;
    const viewWidth = this.canvas.clientWidth;
    return this.rows.between(y, y).find((frame) => {
      const [x, width] = this.extent(frame, viewWidth);
      return pointer.offsetX >= x && pointer.offsetX < x + width;
    });
  }

  /** @param {Frame} frame */
  describe(frame) {
    const { event, comparison, state, whole } = this.store;
    const share = `${percent(frame.weight / this.root.weight)} of ${whole}`;
    const lines = [
      `${share}, ${amount(frame.weight, event.unit)}, ${counted(frame.samples, "sample")}`,
    ];
    const { functionTotal, all } = this.root.graph.costs.weight;
    const total = functionTotal[frame.function];
    if (state.inverted && frame.parent) {
      const sampled = profile.functions[frame.path[0]].name.slice(0, 40);
      lines.push(frame.depth > 1 ? `self cost of ${sampled} by this path` : "self cost");
    }
    if (frame.parent && total !== frame.weight)
      lines.push(`its total by all paths is ${percent(total / all)}`);
    if (comparison) {
      const [before, after] = this.beforeAndAfter(frame).map((value) =>
        state.absolute ? amount(value, event.unit) : percent(value),
      );
      const scaled = comparison.event.basis.kind === "steady" ? ", scaled" : "";
      lines.push(`${before} before, ${after} after${scaled}`);
    }
    return lines;
  }

  /** @param {MouseEvent} pointer */
  hover(pointer) {
    const frame = this.frameAt(pointer);
    this.canvas.style.cursor = frame ? "pointer" : "";
    if (!frame) return hideTooltip();
    const about = profile.functions[frame.function];
    const place = [baseName(about.object), fileAndLine(about)].filter(Boolean).join(" · ");
    showTooltip(pointer, [
      element("b", "", about.name.slice(0, 600)),
      ...this.describe(frame).map((line) => element("p", "", line)),
      element("p", "quiet", place),
    ]);
  }

  /** @param {Frame} frame */
  zoomTo(frame) {
    this.cursor = frame;
    hideTooltip();
    this.store.pick(frame.function, { zoom: frame.path });
    this.scroller.scrollIntoView({ block: "nearest" });
  }

  /**
   * The widest frame in the zoom, on a legible row, whose function passes a test.
   * @param {(number: number) => boolean} test
   */
  drawn(test) {
    let widest = null;
    for (const row of this.rows.frames.slice(Math.max(this.zoomed.depth, this.rows.folded + 1)))
      for (const frame of row)
        if (test(frame.function) && (!widest || frame.weight > widest.weight)) widest = frame;
    return widest;
  }

  /**
   * Goes to a function's frame, and zooms to it if it cannot be read where it is.
   * @param {number} number
   */
  reveal(number) {
    const frame = this.drawn((found) => found === number);
    const width = this.canvas.clientWidth;
    if (!frame || this.extent(frame, width)[1] < NARROWEST_LABEL)
      return this.zoomTo(frame ?? this.root.follow(Frame.pathTo(this.root.graph, number)));
    this.cursor = frame;
    this.bringIntoView(frame);
    this.store.pick(number);
  }

  /**
   * Scrolls, if need be, so that the frame and a few of its children are seen.
   * @param {Frame} frame
   */
  bringIntoView(frame) {
    const { scroller } = this;
    const top = this.rows.top(frame.depth);
    const least = top + Math.min(6 * ROW_HEIGHT, scroller.clientHeight) - scroller.clientHeight;
    scroller.scrollTop = Math.max(least, Math.min(scroller.scrollTop, top));
  }

  /** @param {KeyboardEvent} key */
  press(key) {
    const { cursor } = this;
    const rows = this.rows.frames;
    if (key.altKey || key.ctrlKey || key.metaKey || !rows.length) return;
    const row = rows[cursor.depth];
    /** @type {Map<string, Frame | null | undefined>} */
    const targets = new Map([
      ["ArrowUp", cursor.parent],
      ["ArrowDown", rows[cursor.depth + 1]?.find((frame) => frame.parent === cursor)],
      ["ArrowLeft", row[row.indexOf(cursor) - 1]],
      ["ArrowRight", row[row.indexOf(cursor) + 1]],
      ["Enter", cursor],
    ]);
    if (!targets.has(key.key)) return;
    key.preventDefault();
    if (key.key === "Enter") return this.zoomTo(cursor);
    this.cursor = targets.get(key.key) ?? cursor;
    this.bringIntoView(this.cursor);
    this.store.pick(this.cursor.function, {}, "keys");
  }
}
