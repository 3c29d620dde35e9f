// The view of annotated source and assembly, for the functions that were hot enough to be included.
import { profile, unpack } from "./data.js";
import { byId, choice, element, fill, say, typedById } from "./dom.js";
import { baseName, percent } from "./format.js";
import { Listing } from "./listing.js";
import { Inputs } from "./store.js";

/** @typedef {"source" | "assembly" | "both"} Mode */

const SOURCE_HEADINGS = ["Self", "+ inlined", "+ calls", "Line", ""];
const ASSEMBLY_HEADINGS = ["Self", "+ calls", "Address", "", ""];

export class CodeView {
  /** @param {import("./store.js").Store} store */
  constructor(store) {
    this.store = store;
    this.menu = typedById("listed", HTMLSelectElement);
    /** @type {Promise<import("./listing.js").Annotation> | null} Expanded on first use. */
    this.annotation = null;
    /** @type {Mode | null} Until the reader chooses, whichever has text. */
    this.mode = null;
    /** @type {Listing | null} */
    this.listing = null;
    this.inputs = new Inputs();

    /** @type {[string, Mode][]} */
    const modes = [
      ["Source", "source"],
      ["Assembly", "assembly"],
      ["Both", "both"],
    ];
    this.showMode = choice("code-mode", modes, (mode) => {
      this.mode = mode;
      this.render();
    });
    this.menu.addEventListener("change", () => store.update({ selected: Number(this.menu.value) }));
    byId("hottest").addEventListener("click", () => this.goToHottest());
  }

  async render() {
    this.annotation ??= unpack("annotation-data");
    const annotation = await this.annotation;
    const { state, narrowed } = this.store;
    if (!this.inputs.changed(state.selected, state.event, this.mode, narrowed)) return;
    this.fillMenu(annotation);

    const annotated = annotation.functions[profile.listed.indexOf(state.selected)];
    if (!annotated) {
      const { name } = profile.functions[state.selected];
      const advice = `Only the hottest functions are annotated here. For ${name}, run opar annotate.`;
      say("code-notice", profile.listed.length ? advice : "This profile has no code to annotate.");
      return fill(byId("listing"), []);
    }
    const hasSource = annotated.lines.some((line) => line.text !== null);
    const mode = this.mode ?? (hasSource || !annotated.instructions.length ? "source" : "assembly");
    this.showMode(mode);
    say("code-notice", this.notices(annotation, annotated, mode).filter(Boolean).join(" "));
    this.fillListing(annotation, annotated, mode);
  }

  /** @param {import("./listing.js").Annotation} annotation */
  fillMenu({ functions, events }) {
    const { event, selected } = this.store.state;
    const options = functions
      .map(({ name, with_inlined_weight: weights }, i) => ({ name, weight: weights[event], i }))
      .sort((a, b) => b.weight - a.weight)
      .map(({ name, weight, i }) => {
        const label = `${percent(weight / events[event].weight)} ${name.slice(0, 100)}`;
        return new Option(label, `${profile.listed[i]}`);
      });
    fill(this.menu, options);
    this.menu.value = `${selected}`;
  }

  /**
   * @param {import("./listing.js").Annotation} annotation
   * @param {import("./listing.js").AnnotatedFunction} annotated
   * @param {Mode} mode
   */
  notices({ files, skid }, annotated, mode) {
    const used = new Set(annotated.lines.map(({ file }) => file));
    /** @param {string} wanted */
    const named = (wanted) => {
      const found = files.filter(({ path, state }) => state === wanted && used.has(path));
      const names = found.slice(0, 3).map(({ path }) => baseName(path));
      return names.join(", ") + (found.length > 3 ? ` and ${found.length - 3} more` : "");
    };
    const [missing, mismatched] = [named("missing"), named("mismatch")];
    const [source, assembly] = [mode !== "assembly", mode !== "source"];
    const problem = annotated.assembly_problem;
    byId("code-notice").classList.toggle("warning", source && mismatched !== "");
    return [
      source &&
        mismatched &&
        `Not the source that was compiled, so lines may be off: ${mismatched}.`,
      source &&
        missing &&
        `No source for ${missing}: record with --sources, or export with --source-dir.`,
      source && !used.size && "No line numbers are known for this function.",
      assembly && problem && `No assembly: ${problem}.`,
      this.store.narrowed && "These costs are of the whole recording, not of the selection.",
      skid[this.store.state.event] &&
        "Skid: a sample may land a few instructions after the one that caused it.",
    ];
  }

  /**
   * @param {import("./listing.js").Annotation} annotation
   * @param {import("./listing.js").AnnotatedFunction} annotated
   * @param {Mode} mode
   */
  fillListing({ files, events }, annotated, mode) {
    const { event } = this.store.state;
    this.listing = new Listing(annotated, event, events[event].weight);
    const rows =
      mode === "source"
        ? this.listing.sourceRows(new Map(files.map(({ path, state }) => [path, state])))
        : this.listing.assemblyRows(mode === "both");
    const headings = (mode === "source" ? SOURCE_HEADINGS : ASSEMBLY_HEADINGS).map((title) =>
      element("th", title && "number", title),
    );
    const body = element("tbody", "");
    fill(body, rows);
    const head = element("thead", "", element("tr", "", ...headings));
    fill(byId("listing"), [element("table", "", head, body)]);
    this.goToHottest();
  }

  goToHottest() {
    const scroller = byId("listing");
    scroller.scrollTop = (this.listing?.hottest?.offsetTop ?? 0) - scroller.clientHeight / 2;
  }
}
