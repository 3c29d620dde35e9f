// The view of annotated source and assembly: for the hottest functions and all that have source,
// or with an analyzer for any.
import { advice, adviseOnDebuginfo, adviseOnSource } from "./advice.js";
import { adviseOnAssembly, adviseOnNameless } from "./advice.js";
import { adviseOnUnlisted, adviseToAnnotate } from "./advice.js";
import { analyzer, partOf } from "../model/analyzer.js";
import { profile, unpack } from "../model/data.js";
import { byId, choice, element, fill, say, typedById } from "../dom.js";
import { firstFew, percent } from "../format.js";
import { Listing } from "./listing.js";
import { Memo } from "../model/store.js";

/** @typedef {import("./listing.js").Annotation} Annotation */
/** @typedef {import("./listing.js").AnnotatedFunction} AnnotatedFunction */
/** @typedef {import("../model/analyzer.js").Part} Part */

const LONGEST_MENU = 200;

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
  /** @param {import("../model/store.js").Store} store */
  constructor(store) {
    this.store = store;
    this.menu = typedById("listed", HTMLSelectElement);
    /** @type {Promise<Annotation> | null} Expanded on first use. */
    this.annotation = null;
    /** @type {Listing | null} */
    this.listing = null;
    /** @type {{key: string, annotation: Promise<Annotation>} | null} The analyzer's latest. */
    this.answer = null;
    this.turn = 0;
    this.memo = new Memo();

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
    const { state, event, narrowed, costs } = this.store;
    if (state.view !== "code" || analyzer?.signal.aborted) return;
    const part = analyzer ? costs : narrowed;
    if (!this.memo.changed(state.selected, state.event, state.listing, part)) return;
    const turn = ++this.turn;
    this.fillMenu(annotation);
    const about = profile.functions[state.selected];
    const annotated = annotation.functions[profile.listed.indexOf(state.selected)];
    const nameless = adviseOnNameless(about);
    const asked = analyzer && state.selected && !nameless;
    const samples = asked ? partOf(state) : null;
    const basis = `all ${event.name}${narrowed ? ", not of the selection" : ""}`;
    say("code-basis", `Shares are of ${narrowed && samples ? "the selection" : basis}.`);

    if (asked) {
      this.showNothing([advice(`Annotating ${about.name}…`)]);
      const whole = /** @type {Part} */ (partOf({ ...state, range: null, lane: null }));
      const answer = await this.ask(about, samples ?? whole).catch((error) => `${error.message}`);
      if (turn !== this.turn) return;
      if (typeof answer === "string") this.showNothing([element("p", "warning", answer)]);
      else this.show(...answer);
    } else if (
      annotated &&
      (!nameless || annotated.instructions.length || annotated.lines.length)
    ) {
      this.show(annotation, annotated, state.event);
    } else {
      this.showNothing(
        state.selected ? adviseOnUnlisted(about) : [advice("There are no samples.")],
      );
    }
  }

  /**
   * @param {import("../model/data.js").ProfileFunction} about
   * @param {Part} part
   * @returns {Promise<[Annotation, AnnotatedFunction, number]>} The number is the event's there.
   */
  async ask({ symbol, object, file, line }, part) {
    const { name, unit } = this.store.event;
    const key = JSON.stringify([symbol, part]);
    if (this.answer?.key !== key) {
      const annotation = analyzer?.annotate(symbol, part) ?? Promise.reject();
      const answer = (this.answer = { key, annotation });
      annotation.catch(() => this.answer === answer && (this.answer = null));
    }
    const annotation = await this.answer.annotation;
    // The name is taken as a pattern, so others may have come with it.
    const namesakes = annotation.functions.filter((found) => found.name === symbol);
    const inObject = namesakes.filter((found) => found.object === object);
    const annotated =
      inObject.find((found) => found.file === file && found.line === line) ??
      inObject.find((found) => found.file === file) ??
      (namesakes.length === 1 ? namesakes[0] : undefined);
    const event = annotation.events.findIndex((each) => each.name === name && each.unit === unit);
    if (!annotated || event < 0) throw new Error("This function has no samples here.");
    return [annotation, annotated, event];
  }

  /** @param {import("../dom.js").Child[]} notices */
  showNothing(notices) {
    this.advise(notices);
    this.listing = null;
    fill(byId("listing"), []);
  }

  /**
   * @param {Annotation} annotation
   * @param {AnnotatedFunction} annotated
   * @param {number} event
   */
  show(annotation, annotated, event) {
    const { state } = this.store;
    const hasSource = annotated.lines.some((line) => line.text !== null);
    const mode =
      state.listing || (hasSource || !annotated.instructions.length ? "source" : "assembly");
    this.showMode(mode);
    this.advise([
      ...(state.listing === "assembly" ? [] : this.sourceNotices(annotation, annotated)),
      mode !== "source" && this.assemblyNotice(annotated),
      annotation.skid[event] &&
        advice("Skid: a sample may land a few instructions after the one that caused it."),
    ]);
    this.fillListing(annotation, annotated, event, mode);
  }

  /** @param {import("../dom.js").Child[]} notices */
  advise(notices) {
    fill(byId("code-notice"), notices);
    byId("code-notice").hidden = !notices.some(Boolean);
  }

  /**
   * With an analyzer it has the heaviest of the selection, and else all that can be shown.
   * @param {Annotation} annotation
   */
  fillMenu({ functions, events }) {
    const { state, costs } = this.store;
    const { functionSelf, functionTotal, all } = costs.weight;
    const rows = analyzer
      ? Array.from(functionSelf, (weight, number) => ({ share: weight / all, number })).filter(
          ({ number }) => number && functionTotal[number],
        )
      : functions.map(({ with_inlined_weight: weights }, i) => ({
          share: weights[state.event] / events[state.event].weight,
          number: profile.listed[i],
        }));
    const options = rows
      .sort((a, b) => b.share - a.share)
      .filter(({ number }, i) => !analyzer || i < LONGEST_MENU || number === state.selected)
      .map(({ share, number }) => {
        const figure = `${percent(share)} self${analyzer ? "" : " + inlined"}`;
        return new Option(
          `${figure}: ${profile.functions[number].name.slice(0, 100)}`,
          `${number}`,
        );
      });
    fill(this.menu, options);
    this.menu.value = `${state.selected}`;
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
      return firstFew(found, 2);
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
    if (problem) return adviseOnAssembly(problem);
    return !instructions.length && adviseToAnnotate(name);
  }

  /**
   * @param {Annotation} annotation
   * @param {AnnotatedFunction} annotated
   * @param {number} event
   * @param {string} mode
   */
  fillListing({ files, events }, annotated, event, mode) {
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
