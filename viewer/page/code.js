// The view of annotated source and assembly, for the hottest functions and all that have source.
import { advice, adviseOnDebuginfo, adviseOnSource } from "./advice.js";
import { adviseOnUnlisted, adviseToAnnotate } from "./advice.js";
import { profile, unpack } from "./data.js";
import { byId, choice, element, fill, say, typedById } from "./dom.js";
import { percent } from "./format.js";
import { Listing } from "./listing.js";
import { Inputs } from "./store.js";

/** @typedef {import("./listing.js").Annotation} Annotation */
/** @typedef {import("./listing.js").AnnotatedFunction} AnnotatedFunction */

// Titles and classes.
const SOURCE_HEADINGS = [
  ["Self", "number optional"],
  ["+ inlined", "number optional"],
  ["+ calls", "number"],
  ["Line", "number"],
  ["", ""],
];
const ASSEMBLY_HEADINGS = [
  ["Self", "number optional"],
  ["+ calls", "number"],
  ["Address", "number"],
  ["", ""],
  ["", "optional"],
];

/** @returns {Promise<Annotation>} The functions that have only source come last. */
async function unpackAnnotation() {
  const [hottest, others] = await Promise.all([unpack("annotation-data"), unpack("source-data")]);
  return {
    ...hottest,
    files: [...others.files, ...hottest.files],
    functions: [...hottest.functions, ...others.functions],
  };
}

export class CodeView {
  /** @param {import("./store.js").Store} store */
  constructor(store) {
    this.store = store;
    this.menu = typedById("listed", HTMLSelectElement);
    /** @type {Promise<Annotation> | null} Expanded on first use. */
    this.annotation = null;
    /** @type {Listing | null} */
    this.listing = null;
    this.inputs = new Inputs();

    /** @type {[string, string][]} */
    const modes = [
      ["Source", "source"],
      ["Assembly", "assembly"],
      ["Both", "both"],
    ];
    this.showMode = choice("code-mode", modes, (listing) => store.update({ listing }));
    this.menu.addEventListener("change", () => store.pick(Number(this.menu.value)));
    byId("hottest").addEventListener("click", () =>
      this.listing?.hottest?.scrollIntoView({ block: "center" }),
    );
  }

  async render() {
    this.annotation ??= unpackAnnotation();
    const annotation = await this.annotation;
    const { state, event, narrowed } = this.store;
    if (state.view !== "code") return;
    if (!this.inputs.changed(state.selected, state.event, state.listing, narrowed)) return;
    this.fillMenu(annotation);
    say(
      "code-basis",
      `Shares are of all ${event.name}${narrowed ? ", not of the selection" : ""}.`,
    );

    const annotated = annotation.functions[profile.listed.indexOf(state.selected)];
    if (!annotated) {
      const about = profile.functions[state.selected];
      this.advise(state.selected ? adviseOnUnlisted(about) : [advice("There are no samples.")]);
      this.listing = null;
      return fill(byId("listing"), []);
    }
    const hasSource = annotated.lines.some((line) => line.text !== null);
    const mode =
      state.listing || (hasSource || !annotated.instructions.length ? "source" : "assembly");
    this.showMode(mode);
    this.advise([
      ...(state.listing === "assembly" ? [] : this.sourceNotices(annotation, annotated)),
      mode !== "source" && this.assemblyNotice(annotated),
      annotation.skid[state.event] &&
        advice("Skid: a sample may land a few instructions after the one that caused it."),
    ]);
    this.fillListing(annotation, annotated, mode);
  }

  /** @param {import("./dom.js").Child[]} notices */
  advise(notices) {
    fill(byId("code-notice"), notices);
    byId("code-notice").hidden = !notices.some(Boolean);
  }

  /** @param {Annotation} annotation */
  fillMenu({ functions, events }) {
    const { event, selected } = this.store.state;
    const options = functions
      .map(({ with_inlined_weight: weights }, i) => ({
        weight: weights[event],
        number: profile.listed[i],
      }))
      .sort((a, b) => b.weight - a.weight)
      .map(({ weight, number }) => {
        const share = `${percent(weight / events[event].weight)} self + inlined`;
        return new Option(`${share}: ${profile.functions[number].name.slice(0, 100)}`, `${number}`);
      });
    fill(this.menu, options);
    this.menu.value = `${selected}`;
  }

  /**
   * @param {Annotation} annotation
   * @param {AnnotatedFunction} annotated
   */
  sourceNotices({ files }, annotated) {
    const used = [...new Set(annotated.lines.map(({ file }) => file))];
    const states = new Map(files.map(({ path, state }) => [path, state]));
    /** @param {string} wanted */
    const named = (wanted) => {
      const found = used.filter((path) => states.get(path) === wanted);
      return (
        found.slice(0, 2).join(", ") + (found.length > 2 ? ` and ${found.length - 2} more` : "")
      );
    };
    const [missing, mismatched] = [named("missing"), named("mismatch")];
    const { object } = profile.functions[this.store.state.selected];
    return [
      mismatched &&
        element(
          "p",
          "warning",
          `Not the source that was compiled, so lines may be off: ${mismatched}.`,
        ),
      missing && adviseOnSource(missing),
      !used.length && adviseOnDebuginfo(object, "line numbers"),
    ];
  }

  /** @param {AnnotatedFunction} annotated */
  assemblyNotice({ name, instructions, assembly_problem: problem }) {
    if (problem) return advice(`No assembly: ${problem}.`);
    return !instructions.length && adviseToAnnotate(name);
  }

  /**
   * @param {Annotation} annotation
   * @param {AnnotatedFunction} annotated
   * @param {string} mode
   */
  fillListing({ files, events }, annotated, mode) {
    const { event } = this.store.state;
    this.listing = new Listing(annotated, event, events[event].weight);
    const rows =
      mode === "source"
        ? this.listing.sourceRows(new Map(files.map(({ path, state }) => [path, state])))
        : this.listing.assemblyRows(mode === "both");
    const headings = (mode === "source" ? SOURCE_HEADINGS : ASSEMBLY_HEADINGS).map(
      ([title, className]) => element("th", className, title),
    );
    const body = element("tbody", "");
    fill(body, rows);
    const head = element("thead", "", element("tr", "", ...headings));
    const scroller = byId("listing");
    if (scroller.contains(document.activeElement)) scroller.focus({ preventScroll: true });
    fill(scroller, [element("table", "", head, body)]);
    scroller.scrollTop = (this.listing.hottest?.offsetTop ?? 0) - scroller.clientHeight / 2;
  }
}
