// The main thread's half of the link to another machine: it runs ssh, or the command of --via.
import { spawn } from "node:child_process";
import { accessSync, constants as fileConstants, writeSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, resolve } from "node:path";
import { isatty } from "node:tty";

const MOST_UNTAKEN = 16 << 20; // bytes that wait for the worker
const EXIT_PATIENCE = 2000; // milliseconds before each stronger means is used
const KEY = { interrupt: 3, end: 4, erasers: [8, 127], enters: [10, 13] };
const ON_WINDOWS = process.platform === "win32";

/**
 * The command shares our terminal, to ask for its password, and Ctrl-C must not end it.
 * @param {string[]} command
 */
function spawnShielded(command) {
  const [program, ...words] = ON_WINDOWS
    ? command
    : ["/bin/sh", "-c", 'trap "" INT QUIT; exec "$@"', "sh", ...command];
  return spawn(program, words, { stdio: ["pipe", "pipe", "inherit"] });
}

/**
 * The shell that shields it would start even without it.
 * @param {string} program
 */
function isInstalled(program) {
  const folders = program.includes("/") ? ["."] : (process.env.PATH ?? "").split(delimiter);
  return folders.some((folder) => {
    try {
      accessSync(resolve(folder, program), fileConstants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

export class LinkServer {
  /** @param {import("./link.js").LinkChannel} channel */
  constructor(channel) {
    this.channel = channel;
    /** @type {ReturnType<typeof spawnShielded> | undefined} */
    this.child = undefined;
    /** @type {NodeJS.Timeout | undefined} */
    this.repeater = undefined;
    /** @type {number[] | undefined} while one is being typed */
    this.password = undefined;
    this.untaken = 0;
    this.readsKeys = false;
  }

  /** @param {import("./link.js").LinkNews} news */
  tell(news) {
    this.channel.port.postMessage(news);
    Atomics.add(this.channel.bell, 0, 1);
    Atomics.notify(this.channel.bell, 0);
  }

  /** @param {import("./link.js").LinkRequest} request */
  serve(request) {
    const send = (/** @type {Uint8Array} */ bytes) => this.child?.stdin.write(bytes);
    switch (request.kind) {
      case "open":
        return this.open(request.command);
      case "write":
        return send(request.bytes);
      case "repeat":
        clearInterval(this.repeater);
        if (request.milliseconds)
          this.repeater = setInterval(send, request.milliseconds, request.bytes);
        return;
      case "taken":
        this.untaken -= request.size;
        return this.untaken < MOST_UNTAKEN && this.child?.stdout.resume();
      case "loggedIn":
        // Windows gives Ctrl-C to every program of the console, unless it is read as a key.
        return ON_WINDOWS && isatty(0) && this.readKeys(true);
      case "askPassword":
        this.password = [];
        this.readKeys(true);
        return this.tell({ kind: "answer" });
      case "close":
        return this.close();
    }
  }

  /** @param {string[]} command */
  open(command) {
    if (!ON_WINDOWS && !isInstalled(command[0]))
      return this.tell({ kind: "answer", failure: "ENOENT" });
    const child = spawnShielded(command);
    child.on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
      if (!child.pid) this.tell({ kind: "answer", failure: error.code });
    });
    if (!child.pid) return;
    this.child = child;
    child.stdin.on("error", () => {}); // the end of its output tells of that
    child.stdout.on("close", () => this.tell({ kind: "end" }));
    child.stdout.on("data", (bytes) => {
      this.tell({ kind: "data", bytes });
      this.untaken += bytes.length;
      if (this.untaken >= MOST_UNTAKEN) child.stdout.pause();
    });
    this.tell({ kind: "answer" });
  }

  /** @param {NodeJS.Signals} name */
  passSignal(name) {
    const isKeystroke = (name === "SIGINT" || name === "SIGQUIT") && [0, 1, 2].some(isatty);
    this.tell({ kind: "signal", number: constants.signals[name], isKeystroke });
  }

  /** @param {boolean} wanted */
  readKeys(wanted) {
    if (wanted === this.readsKeys) return;
    this.readsKeys = wanted;
    process.stdin.setRawMode(wanted).removeAllListeners("data").pause();
    if (wanted)
      process.stdin
        .on("data", (keys) => Buffer.from(keys).forEach((key) => this.takeKey(key)))
        .resume();
  }

  /** @param {number} key */
  takeKey(key) {
    const { password } = this;
    if (key === KEY.interrupt) return this.passSignal("SIGINT");
    if (!password) return;
    if (KEY.erasers.includes(key)) {
      // A character of UTF-8 goes with all its bytes.
      while (((password.pop() ?? 0) & 0xc0) === 0x80);
    } else if (key === KEY.end || KEY.enters.includes(key)) {
      this.password = undefined;
      this.readKeys(ON_WINDOWS);
      writeSync(2, "\n");
      this.tell({ kind: "typed", bytes: Uint8Array.of(...password, key === KEY.end ? 0 : 10) });
    } else {
      password.push(key);
    }
  }

  close() {
    const { child } = this;
    const answer = () => this.tell({ kind: "answer" });
    this.readKeys(false);
    if (!child || child.exitCode !== null || child.signalCode) return answer();
    child.stdin.destroy();
    child.stdout.destroy();
    setTimeout(() => child.kill("SIGTERM"), EXIT_PATIENCE);
    setTimeout(() => child.kill("SIGKILL"), 2 * EXIT_PATIENCE);
    child.on("exit", answer);
  }
}
