// The worker's half of the link to another machine. The worker never returns to its event loop, so
// link_server.js runs the command, and this takes its news from a port.
import { receiveMessageOnPort } from "node:worker_threads";
import { KIND, refuse } from "../host/system.js";

const SIGINFO = { size: 128, codeOffset: 8, fromKernel: 128 };

/**
 * @typedef {{kind: "open", command: string[]} | {kind: "write", bytes: Uint8Array}
 *   | {kind: "repeat", bytes: Uint8Array, milliseconds: number} | {kind: "taken", size: number}
 *   | {kind: "loggedIn" | "askPassword" | "close"}} LinkRequest
 * @typedef {{kind: "answer", failure?: string} | {kind: "data" | "typed", bytes: Uint8Array}
 *   | {kind: "signal", number: number, isKeystroke: boolean} | {kind: "end"}} LinkNews
 * @typedef {{port: import("node:worker_threads").MessagePort, bell: Int32Array}} LinkChannel
 */

export class LinkClient {
  /** @param {LinkChannel} channel The bell counts the news. */
  constructor(channel) {
    this.channel = channel;
    this.isOpen = false;
    this.hasEnded = false;
    /** @type {Record<"data" | "typed" | "signal", Uint8Array[]>} */
    this.queues = { data: [], typed: [], signal: [] };
    /** @type {{failure?: string}[]} */
    this.answers = [];
  }

  /** @param {LinkRequest} request */
  send(request) {
    this.channel.port.postMessage(request);
  }

  /** @param {LinkRequest} request */
  ask(request) {
    this.send(request);
    this.wait(() => this.answers.length > 0, Infinity);
    const failure = this.answers.shift()?.failure;
    if (failure) refuse(failure);
  }

  takeNews() {
    for (let entry; (entry = receiveMessageOnPort(this.channel.port));) {
      const news = /** @type {LinkNews} */ (entry.message);
      if (news.kind === "answer") {
        this.answers.push(news);
      } else if (news.kind === "end") {
        this.hasEnded = true;
      } else if (news.kind === "signal") {
        const info = new Uint8Array(SIGINFO.size); // a struct signalfd_siginfo
        info[0] = news.number;
        info[SIGINFO.codeOffset] = news.isKeystroke ? SIGINFO.fromKernel : 0;
        this.queues.signal.push(info);
      } else {
        this.queues[news.kind].push(news.bytes);
      }
    }
  }

  /**
   * @param {() => boolean} isReady
   * @param {number} milliseconds
   */
  wait(isReady, milliseconds) {
    const deadline = performance.now() + milliseconds;
    for (;;) {
      const rung = Atomics.load(this.channel.bell, 0);
      this.takeNews();
      if (isReady() || performance.now() >= deadline) return;
      Atomics.wait(this.channel.bell, 0, rung, deadline - performance.now());
    }
  }

  /**
   * Its reads never wait: the C code polls first.
   * @param {"data" | "typed" | "signal"} name
   */
  readerOf(name) {
    const queue = this.queues[name];
    const isAtEnd = () => name === "data" && this.hasEnded;
    return {
      isReady: () => queue.length > 0 || isAtEnd(),
      read: (/** @type {Uint8Array} */ into) => {
        if (!queue.length) return isAtEnd() ? 0 : refuse("EAGAIN");
        const part = queue[0].subarray(0, into.length);
        into.set(part);
        queue[0] = queue[0].subarray(part.length);
        if (!queue[0].length) queue.shift();
        if (name === "data") this.send({ kind: "taken", size: part.length });
        return part.length;
      },
    };
  }

  /** @param {string[]} command */
  open(command) {
    this.ask({ kind: "open", command });
    this.isOpen = true;
    const write = (/** @type {Uint8Array} */ bytes) => {
      this.send({ kind: "write", bytes: bytes.slice() });
      return bytes.length;
    };
    return [{ write }, this.readerOf("data"), this.readerOf("signal")];
  }

  /**
   * /dev/tty, on which sudo's password is asked for.
   * @param {import("../host/system.js").OpenFile[]} streams
   * @returns {import("../host/system.js").OpenFile}
   */
  terminal([input, , errors]) {
    return {
      ...this.readerOf("typed"),
      status: () => ({ mode: KIND.device, size: 0, ino: 0n }),
      terminalSize: input.terminalSize ?? refuse("ENXIO"),
      write: errors.write,
      setEcho: (echoes) => echoes || this.ask({ kind: "askPassword" }),
    };
  }

  loggedIn() {
    this.send({ kind: "loggedIn" });
  }

  /**
   * @param {Uint8Array} bytes
   * @param {number} milliseconds
   */
  repeat(bytes, milliseconds) {
    this.send({ kind: "repeat", bytes, milliseconds });
  }

  close() {
    if (this.isOpen) this.ask({ kind: "close" });
  }
}
