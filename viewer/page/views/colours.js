// The colours of functions: by the object that holds them, or by how they changed.
import { profile } from "../model/data.js";

// The busiest object gets the first hue. The kernel always has its own.
const OBJECT_HUES = [26, 205, 150, 48, 340, 180, 92];
const KERNEL_HUE = 265;
const KERNEL_OBJECT = /^\[kernel/;

// All colours but the neutral one are light in both themes.
export const INK_ON_COLOUR = "#1b1f27";
export const MATCH_COLOUR = "#f08ee2";

/** @param {boolean} dark */
export function neutralColour(dark) {
  return dark ? "#333944" : "#e2e5ea";
}

/**
 * @param {number} change From -1 for the greatest fall to 1 for the greatest growth.
 * @param {boolean} dark
 */
export function changeColour(change, dark) {
  const strength = Math.sqrt(Math.min(1, Math.abs(change)));
  const hue = change > 0 ? 2 : 214;
  return dark
    ? `hsl(${hue} ${25 + 60 * strength}% ${62 + 4 * strength}%)`
    : `hsl(${hue} 85% ${92 - 24 * strength}%)`;
}

export class Palette {
  /** @param {Float64Array} self The cost of each function, by which objects are ranked. */
  constructor(self) {
    /** @type {Map<string, number>} */
    const costs = new Map();
    profile.functions.forEach(({ object }, i) => {
      if (object) costs.set(object, (costs.get(object) ?? 0) + self[i]);
    });
    const spare = [...OBJECT_HUES];
    /** @type {Map<string, number>} The objects that have a colour of their own, busiest first. */
    this.hues = new Map();
    for (const [object] of [...costs].sort((a, b) => b[1] - a[1])) {
      const hue = KERNEL_OBJECT.test(object) ? KERNEL_HUE : spare.shift();
      if (hue !== undefined) this.hues.set(object, hue);
    }
  }

  /**
   * @param {string} object
   * @param {boolean} dark
   * @param {number} shade From -1 to 1.
   */
  ofObject(object, dark, shade = 0) {
    const hue = this.hues.get(object) ?? (this.hues.size ? undefined : OBJECT_HUES[0]);
    if (hue === undefined) return `hsl(220 10% ${(dark ? 62 : 80) + 3 * shade}%)`;
    return dark
      ? `hsl(${hue + 7 * shade} ${hue < 60 ? 74 : 46}% ${(hue > 200 ? 69 : 61) + 3 * shade}%)`
      : `hsl(${hue + 7 * shade} ${hue < 60 ? 92 : 62}% ${75 + 3 * shade}%)`;
  }

  /**
   * Functions of one object differ a little, so that neighbours can be told apart.
   * @param {number} number
   * @param {boolean} dark
   */
  ofFunction(number, dark) {
    const { name, object } = profile.functions[number];
    let hash = 0;
    for (let i = 0; i < Math.min(name.length, 40); i++)
      hash = (hash * 31 + name.charCodeAt(i)) % 1009;
    return number ? this.ofObject(object, dark, hash / 504 - 1) : neutralColour(dark);
  }
}
