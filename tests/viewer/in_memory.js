// Usage: node in_memory.js MODULE FILE... -- WORD...
// Runs the module as a browser's worker does, on files that are Blobs. Prints its output, and
// leaves its progress and the sizes of its reads in log.json.
import { openSync, readFileSync, readSync, statSync, writeFileSync, writeSync } from "node:fs";
import { MemoryFile, MemoryFiles } from "../../viewer/host/memory_files.js";
import { runCommand } from "../../viewer/host/run.js";
import { localZoneFile } from "../../viewer/host/zone.js";

const log = { progress: [], reads: [] };

// Node has no FileReaderSync, and its Blobs cannot be read without waiting.
globalThis.FileReaderSync = class {
  readAsArrayBuffer({ fd, start, end }) {
    const bytes = new Uint8Array(end - start);
    log.reads.push(bytes.length);
    return bytes.buffer.slice(0, readSync(fd, bytes, 0, bytes.length, start));
  }
};

function blobOf(path) {
  const fd = openSync(path);
  return { size: statSync(path).size, slice: (start, end) => ({ fd, start, end }) };
}

const split = process.argv.indexOf("--");
const files = new MemoryFiles();
for (const path of process.argv.slice(3, split)) files.mount(path, blobOf(path));
files.open("/zone", { create: true }).write(localZoneFile(), 0);
const streams = [new MemoryFile(), new MemoryFile(), new MemoryFile()];
process.exitCode = runCommand(
  new WebAssembly.Module(readFileSync(process.argv[2])),
  {
    files,
    streams,
    folder: "/",
    environment: { HOME: "/tmp", TZ: "/zone" },
    progress: (...report) => log.progress.push(report),
  },
  process.argv.slice(split + 1),
);
writeFileSync("log.json", JSON.stringify(log));
for (const fd of [1, 2]) {
  const bytes = new Uint8Array(await streams[fd].toBlob().arrayBuffer());
  for (let done = 0; done < bytes.length;) done += writeSync(fd, bytes, done);
}
