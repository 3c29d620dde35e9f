// Makes a System of this machine, and runs the command on it.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import * as os from "node:os";
import { parentPort, workerData } from "node:worker_threads";
import { MemoryFile } from "../host/memory_files.js";
import { runCommand } from "../host/run.js";
import { Ending } from "../host/system.js";
import { localZoneFile } from "../host/zone.js";
import { openBrowser } from "./browser.js";
import { fileOfDescriptor, machineFiles } from "./files.js";
import { LinkClient } from "./link.js";
import { POSIX_SPELLING, replaceOpenFile, WindowsSpelling } from "./windows.js";

const BROKEN_PIPE_STATUS = 141; // as after SIGPIPE
const ZONE_PATH = "/etc/localtime";

/**
 * @param {number} fd
 * @param {LinkClient} link
 * @returns {import("../host/system.js").OpenFile}
 */
function standardStream(fd, link) {
  const file = fileOfDescriptor(fd);
  /** @type {typeof file.write} */
  const write = (bytes, position) => {
    try {
      return file.write(bytes, position);
    } catch (error) {
      // A recording goes on without a reader.
      const isBroken = /** @type {NodeJS.ErrnoException} */ (error).code === "EPIPE";
      throw isBroken && !link.isOpen ? new Ending("exit", BROKEN_PIPE_STATUS) : error;
    }
  };
  return { ...file, write, close: undefined };
}

/**
 * What Windows has otherwise: its paths, its folders and its time zone.
 * @param {import("../host/system.js").System} system
 * @param {WindowsSpelling} spelling
 */
function adaptToWindows(system, spelling) {
  const { files, environment = {} } = system;
  const folders = {
    HOME: os.homedir(),
    TMPDIR: os.tmpdir(),
    XDG_CACHE_HOME: environment.XDG_CACHE_HOME ?? environment.LOCALAPPDATA,
  };
  for (const [name, path] of Object.entries(folders))
    environment[name] = path && spelling.fromMachine(path);
  environment.TZ = ZONE_PATH;
  const openZone = () => {
    const zone = new MemoryFile();
    zone.write(localZoneFile(), 0);
    return zone;
  };
  system.files = {
    ...files,
    open: (path, mode) => (path === ZONE_PATH ? openZone() : files.open(path, mode)),
    rename: (from, to) => replaceOpenFile(files, from, to),
  };
}

/** @param {import("./launch.js").Order} order */
function work({ module, name, words, root, build, channel }) {
  const windows = process.platform === "win32" ? new WindowsSpelling() : undefined;
  const spelling = windows ?? POSIX_SPELLING;
  const link = new LinkClient(channel);
  const streams = [0, 1, 2].map((fd) => standardStream(fd, link));
  const files = machineFiles(spelling);
  /** @type {import("../host/system.js").System} */
  const system = {
    files: {
      ...files,
      open: (path, mode) =>
        path === "/dev/tty" && link.isOpen ? link.terminal(streams) : files.open(path, mode),
      readLink: (path) =>
        path === "/proc/self/exe"
          ? `${spelling.fromMachine(root)}/bin/${name}`
          : files.readLink(path),
    },
    streams,
    link,
    folder: spelling.fromMachine(process.cwd()),
    environment: { HOME: os.homedir(), ...process.env },
    uid: process.geteuid?.(),
    describe: (fact) => [os.type, os.hostname, os.release, os.machine, () => build][fact](),
    cpuSeconds: () => process.cpuUsage().user / 1e6,
    secondsSinceBoot: () => Number(process.hrtime.bigint()) / 1e9,
    newSha256: () => createHash("sha256"),
    removeAtEnd: (path) => parentPort?.postMessage(spelling.toMachine(path)),
    openBrowser: (path) => openBrowser(spelling.toMachine(path)),
  };
  if (windows) adaptToWindows(system, windows);
  const respelled = windows?.respell(words, fs.existsSync) ?? words;
  parentPort?.postMessage(runCommand(module, system, [name, ...respelled]));
}

work(workerData);
