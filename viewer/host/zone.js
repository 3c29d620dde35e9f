// The local time zone as a TZif file (RFC 8536), for systems that have none: Windows and browsers.
// The variable TZ names the place where it is put.

const WEEK = 7 * 24 * 3600;
const END_OF_TIME = 2 ** 31 - 1;
const ZONE_HEADER_SIZE = 44;

/** @param {number} time in seconds */
function offsetAt(time) {
  return Math.round(-60 * new Date(time * 1000).getTimezoneOffset());
}

/** The first second of each offset, from 1970 on. */
function zoneChanges() {
  const changes = [{ time: 0, offset: offsetAt(0) }];
  for (let week = WEEK; week < END_OF_TIME; week += WEEK) {
    const { offset } = changes[changes.length - 1];
    if (offsetAt(week) === offset) continue;
    let [before, after] = [week - WEEK, week];
    while (after - before > 1) {
      const middle = Math.floor((before + after) / 2);
      if (offsetAt(middle) === offset) before = middle;
      else after = middle;
    }
    changes.push({ time: after, offset: offsetAt(after) });
  }
  return changes;
}

/** @param {number} offset as zones without an abbreviation spell it: +0530 */
function zoneName(offset) {
  const minutes = Math.round(Math.abs(offset) / 60);
  const digits = String(100 * Math.floor(minutes / 60) + (minutes % 60)).padStart(4, "0");
  return `${offset < 0 ? "-" : "+"}${digits}\0`;
}

export function localZoneFile() {
  const changes = zoneChanges();
  const offsets = [...new Set(changes.map(({ offset }) => offset))];
  const names = offsets.map(zoneName);
  const types = ZONE_HEADER_SIZE + 5 * changes.length;
  const text = types + 6 * offsets.length;
  const bytes = new Uint8Array(text + names.join("").length);
  const view = new DataView(bytes.buffer);
  bytes.set(new TextEncoder().encode("TZif"));
  [changes.length, offsets.length, bytes.length - text].forEach((count, index) =>
    view.setUint32(32 + 4 * index, count),
  );
  changes.forEach(({ time, offset }, index) => {
    view.setInt32(ZONE_HEADER_SIZE + 4 * index, time);
    view.setUint8(ZONE_HEADER_SIZE + 4 * changes.length + index, offsets.indexOf(offset));
  });
  offsets.forEach((offset, index) => {
    view.setInt32(types + 6 * index, offset);
    view.setUint8(types + 6 * index + 5, index * names[0].length);
  });
  bytes.set(new TextEncoder().encode(names.join("")), text);
  return bytes;
}
