// What formats/out/viewers/html.c puts into the page, and reading it back.
import { byId } from "../dom.js";
import { expand } from "../packed.js";

/**
 * Sources, events and quality are as in schemas/report.schema.json.
 * @typedef {"target" | "host" | "architecture" | "kernel" | "cpu_model" | "tool" | "start"} Fact
 * @typedef {Partial<Record<Fact, string>> & {labels: Record<string, string>}} Source
 *
 * @typedef {object} ProfileEvent
 * @property {string} name
 * @property {string} unit
 * @property {number} samples
 * @property {number} weight
 * @property {"flat" | "stacks" | "arcs"} shape
 * @property {number} [frequency]
 * @property {number} [period]
 * @property {EventQuality} quality
 *
 * @typedef {"truncated" | "unwind_failed" | "unnamed"} Flaw
 * @typedef {Record<`${Flaw}_weight` | "lost" | "lost_percent" | "throttled", number>} Flaws
 * @typedef {{margin?: number, caveat?: string}} Margin
 * @typedef {Flaws & {headline: string, audit: {text?: string}} & Margin} EventQuality
 * @typedef {{complete: boolean, warnings: string[], remarks: string[]}} Quality
 *
 * @typedef {"stored" | "names" | "omitted" | "missing"} Holding
 * @typedef {Record<"name" | "build_id" | "reason", string>} ObjectTexts
 * @typedef {ObjectTexts & {holding: Holding, has_lines: boolean}} ProfileObject
 *
 * @typedef {Record<"name" | "fullName" | "symbol" | "object" | "file", string>} FunctionTexts
 * The symbol is the full name without the place that tells it from its namesakes.
 * @typedef {FunctionTexts & {line: number, own: boolean}} ProfileFunction
 *
 * @typedef {{event: number, caller: number, callee: number, calls: number, weight: number}} Arc
 * Calls are -1 if they were not counted.
 *
 * @typedef {object} Buckets
 * @property {string} zero In nanoseconds since 1970.
 * @property {number} start In nanoseconds since then, as is the size.
 * @property {number} size
 * @property {number} count
 * @property {number} origin Their start in milliseconds since 1970, or 0 to show no clock.
 * @property {number[]} edges Unless there are none, the only places where rows can be divided.
 * @property {[number, number][]} gaps The ranges in which nothing was recorded.
 *
 * @typedef {{caller: number, stack: number[]}} LinkEnd The function that stands for it, and all.
 * @typedef {Record<"lock" | "cause", string> & {weight: number}} LinkFacts
 * @typedef {LinkFacts & {waiter: LinkEnd, waker: LinkEnd | null}} WaitLink
 * The cause says what ended the wait, if no thread of the target did.
 *
 * @typedef {object} Summary
 * @property {string} title The user's, or "".
 * @property {string} selection The options that chose the samples, or "".
 * @property {boolean} inverted
 * @property {boolean} differential
 * @property {Source[]} sources
 * @property {string} [start]
 * @property {number} duration
 * @property {ProfileEvent[]} events
 * @property {boolean[]} timed For each event, whether its samples have times.
 * @property {boolean[]} levels For each event, whether its rows are the changes of something held.
 * @property {boolean[]} charged For each event, whether it is waits, which go to the code that asked.
 * @property {number[]} wait_ranks If any is, how much each function says about a wait.
 * @property {Quality} quality
 * @property {ProfileObject[]} objects
 * @property {string[]} paths
 * @property {[string, number, number, number, boolean, string, string?][]} function_rows
 * Name, object, file, line, whether it is own code, the full name or "" if that is the name, and
 * the symbol if it is neither.
 * @property {ProfileFunction[]} functions Made of those two. The first is the root of all stacks.
 * @property {string[]} lanes
 * @property {(string[] | null)[]} lane_options What selects each on the command line, if anything.
 * @property {{times: number[], idle: boolean}[]} lane_times By lane, if wall time was recorded: how
 * long it was running, runnable, throttled and blocked, and whether it only waited for work.
 * @property {WaitLink[]} wait_links The heaviest.
 * @property {Buckets} buckets
 * @property {Arc[]} arcs
 * @property {Record<"event" | "caller" | "samples" | "weight", number>[]} arc_totals
 * What the arcs that leave a function add to its total.
 * @property {number[]} listed The function that each one of the two annotations is, in turn.
 * @property {number[]} sourced Those of them that have the text of their source.
 * @property {boolean} sought_sources Whether any are stored, or the export was told where to look.
 * @property {string[]} inputs The names of the files that the page was made of.
 *
 * @typedef {Record<"event"|"lane"|"bucket"|"node"|"samples"|"weight", number[]>} Rows
 * Columns of equal length. The bucket is -1 for samples without a time.
 *
 * @typedef {object} Stacks
 * @property {number[]} depth Of each node of the call tree, in depth-first order.
 * @property {number[]} function
 * @property {Rows} rows
 * @property {Rows} activity Where there are edges: the same for each bucket, without stacks.
 * @property {Rows} baseline_rows
 */

/** @param {Summary} summary */
export function functionsOf({ function_rows: rows, paths }) {
  return rows.map(([name, object, file, line, own, full, bare]) => {
    const fullName = full || name;
    const symbol = bare ?? fullName;
    return { name, fullName, symbol, object: paths[object], file: paths[file], line, own };
  });
}

/** @type {Summary} */
export const profile = JSON.parse(byId("summary-data").textContent ?? "");
profile.functions = functionsOf(profile);

/**
 * Expands one of the compressed parts of the page.
 * @param {string} id
 * @returns {Promise<any>}
 */
export function unpack(id, page = document) {
  return expand(page.getElementById(id)?.textContent ?? "", "deflate").json();
}
