// The rows of one function's annotated source or assembly.
import { button, byId, element } from "../dom.js";
import { baseName, counted, fileAndLine, percent } from "../format.js";

const CONTEXT_INSTRUCTIONS = 5;
const SHORTEST_FOLD = 8;
const WHOLE_FUNCTION = 150;
const ONLY_CALLS_SHARE = 0.02;
const UNDECODABLE = "(undecodable)";

/**
 * As in schemas/annotation.schema.json.
 * @typedef {{file: string, line: number, function?: string}} Place
 * @typedef {Record<"self_weight" | "total_weight", number[]>} Weights
 * @typedef {Place & Weights & {text: string | null, with_inlined_weight: number[]}} Line
 * @typedef {object} InstructionText
 * @property {string} address
 * @property {string} bytes
 * @property {string} text
 * @property {string} [symbol]
 * @property {boolean} starts_run
 * @property {string} [source]
 * @property {string} [target_name]
 * @property {{file: string, line: number}} [inlined_at]
 * @typedef {Place & Weights & InstructionText} Instruction
 * @typedef {object} AnnotatedFunction
 * @property {string} name
 * @property {string} object
 * @property {string} file
 * @property {number} line
 * @property {number[]} with_inlined_weight
 * @property {number[]} total_weight
 * @property {Line[]} lines
 * @property {Instruction[]} instructions
 * @property {string} [assembly_problem]
 * @typedef {object} Annotation
 * @property {{name: string, unit: string, weight: number}[]} events
 * @property {boolean[]} skid
 * @property {{path: string, state: string}[]} files
 * @property {AnnotatedFunction[]} functions
 */

/**
 * @param {string} className
 * @param {import("../dom.js").Child} content
 */
function wideRow(className, content) {
  const cell = element("td", "", content);
  cell.colSpan = 5;
  return element("tr", className, cell);
}

export class Listing {
  /**
   * @param {AnnotatedFunction} annotated
   * @param {number} event
   * @param {number} all The event's weight in all that was annotated.
   */
  constructor(annotated, event, all) {
    this.annotated = annotated;
    this.event = event;
    this.all = all;
    /** A function that only calls others glows where it calls them. */
    this.onlyCalls =
      annotated.with_inlined_weight[event] < ONLY_CALLS_SHARE * annotated.total_weight[event];
    /** @type {HTMLElement | null} */
    this.hottest = null;
    this.hottestWeight = 0;
  }

  /**
   * @param {number[]} weights
   * @param {string} className
   */
  share(weights, className = "") {
    const weight = weights[this.event];
    return element("td", `number ${className}`, weight ? percent(weight / this.all) : "");
  }

  /**
   * @param {number[]} own The row's weights without what it calls.
   * @param {number[]} total
   * @param {...HTMLElement} cells
   */
  heated(own, total, ...cells) {
    const weight = (this.onlyCalls ? total : own)[this.event];
    const whole = this.annotated[this.onlyCalls ? "total_weight" : "with_inlined_weight"];
    const row = element("tr", weight > 0 ? "hot" : "", ...cells);
    const share = Math.min(1, weight / whole[this.event]);
    if (weight > 0) row.style.setProperty("--glow", `${4 + 50 * Math.sqrt(share)}%`);
    // A line whose text is missing is no place to go to, while another has both heat and text.
    const rank = cells.at(-1)?.matches(".textless") ? weight * Number.EPSILON : weight;
    if (rank > this.hottestWeight) [this.hottest, this.hottestWeight] = [row, rank];
    return row;
  }

  /** @param {Map<string, string>} states Of the source files, by path. */
  sourceRows(states) {
    return this.annotated.lines.flatMap((line, i, lines) => {
      const row = this.heated(
        line.with_inlined_weight,
        line.total_weight,
        this.share(line.self_weight, "optional"),
        this.share(line.with_inlined_weight, "optional"),
        this.share(line.total_weight),
        element("td", "number quiet", `${line.line}`),
        line.text === null
          ? element("td", "quiet textless", `in ${line.function}`)
          : element("td", "", line.text),
      );
      if (line.file !== lines[i - 1]?.file) {
        const state =
          states.get(line.file) === "mismatch" ? " (not the file that was compiled)" : "";
        return [wideRow("file", line.file + state), row];
      }
      const skipped = line.text !== null && line.line > lines[i - 1].line + 1;
      return skipped ? [wideRow("fold", "⋯"), row] : [row];
    });
  }

  /**
   * Long stretches without samples are folded, each behind a button.
   * @param {boolean} withSource
   */
  assemblyRows(withSource) {
    const { instructions } = this.annotated;
    const shown = instructions.map(() => instructions.length <= WHOLE_FUNCTION);
    instructions.forEach(({ total_weight }, i) => {
      if (total_weight[this.event])
        shown.fill(true, Math.max(0, i - CONTEXT_INSTRUCTIONS), i + CONTEXT_INSTRUCTIONS + 1);
    });
    const rows = [];
    for (let first = 0, end = 0; first < shown.length; first = end) {
      while (shown[end] === shown[first]) end++;
      const [from, to] = [first, end];
      const make = () => this.instructionRows(from, to, withSource);
      if (shown[first] || end - first < SHORTEST_FOLD) {
        rows.push(make());
        continue;
      }
      const label = `⋯ ${counted(end - first, "instruction")} without samples`;
      const unfold = () => {
        fold.replaceWith(make());
        byId("listing").focus({ preventScroll: true });
      };
      const fold = wideRow("fold", button("plain", unfold, label));
      rows.push(fold);
    }
    return rows;
  }

  /**
   * @param {number} first
   * @param {number} end
   * @param {boolean} withSource
   */
  instructionRows(first, end, withSource) {
    const rows = document.createDocumentFragment();
    const { instructions } = this.annotated;
    for (let i = first; i < end; i++) {
      const now = instructions[i];
      const last = instructions[i - 1];
      if (now.symbol && now.symbol !== last?.symbol) rows.append(wideRow("file", now.symbol));
      else if (now.starts_run && last && now.text) rows.append(wideRow("fold", "⋯"));
      const newLine = i === first || now.line !== last.line || now.file !== last.file;
      if (withSource && now.line && newLine) rows.append(this.originRow(now));
      const target = now.target_name ? element("span", "target", `  <${now.target_name}>`) : null;
      rows.append(
        this.heated(
          now.self_weight,
          now.total_weight,
          this.share(now.self_weight, "optional"),
          this.share(now.total_weight),
          element("td", "number quiet", now.address.slice(2)),
          element("td", "", now.text, now.text === UNDECODABLE && ` ${now.bytes}`, target),
          element("td", "quiet optional", !withSource && newLine && fileAndLine(now)),
        ),
      );
    }
    return rows;
  }

  /** @param {Instruction} instruction */
  originRow(instruction) {
    const { inlined_at: call, source } = instruction;
    const inlined = call
      ? `, ${instruction.function} inlined at ${baseName(call.file)}:${call.line}`
      : "";
    const place = element("span", "quiet", fileAndLine(instruction) + inlined);
    const text = element("td", "", source ? `${source.trim()}   ` : "", place);
    const blank = element("td", "");
    blank.colSpan = 2;
    text.colSpan = 2;
    return element("tr", "origin", element("td", "optional"), blank, text);
  }
}
