// The list of what is open, with the ways to change it.
import { button, byId, element, fill } from "../page/dom.js";
import { amount, counted, firstFew } from "../page/format.js";
import { describeDates } from "./period.js";
import { isFolder, sizeOf } from "./picks.js";

/** @typedef {import("./inputs.js").Chosen} Chosen */
/** @typedef {import("./picks.js").Item} Item */

/** @param {Item[]} items */
export function nameItems(items) {
  const names = items.map(({ name }) => name);
  return firstFew(names, 1);
}

/**
 * @param {string} id
 * @param {Item[]} items
 * @param {import("./inputs.js").Dates | null} dates
 * @param {((rest: Item[]) => void) | null} keepOnly
 */
function listItems(id, items, dates, keepOnly) {
  const rows = items.map((item) => {
    const facts = [
      isFolder(item) && counted(item.files.length, "file"),
      amount(sizeOf(item), "bytes"),
      item.kind === "store" && dates && describeDates(dates),
    ];
    const others = items.filter((other) => other !== item);
    const remove = keepOnly && button("", () => keepOnly(others), "Remove");
    remove?.setAttribute("aria-label", `Remove ${item.name}`);
    const about = element("span", "quiet", facts.filter(Boolean).join(" · "));
    return element("li", "", element("b", "", item.name), about, remove);
  });
  fill(byId(id), rows);
}

/**
 * @param {Chosen} chosen
 * @param {(chosen: Chosen) => void} change
 */
export function listFiles(chosen, change) {
  const { profile, baseline, extras } = chosen;
  /** @param {Item[]} items */
  const keepProfiles = (items) => {
    const dates = items.some(({ kind }) => kind === "store") ? profile.dates : null;
    change({ ...chosen, profile: { items, dates } });
  };
  listItems("files-profile", profile.items, profile.dates, profile.items[1] ? keepProfiles : null);
  listItems("files-baseline", baseline?.items ?? [], baseline?.dates ?? null, (items) =>
    change({ ...chosen, baseline: baseline && items.length ? { ...baseline, items } : null }),
  );
  listItems("files-extras", extras, null, (items) => change({ ...chosen, extras: items }));
}
