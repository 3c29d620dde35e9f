// Runs opar's commands in a worker, one at a time.
import { byId } from "../page/dom.js";

/**
 * @typedef {[string, Blob][]} Mounts The files of the current folder, by path.
 * @typedef {{task: string, done: number, total: number}} Progress The total is 0 if unknown.
 * @typedef {{status: number, output: Blob, isWritten: boolean, messages: string}} Result
 * Where only some of several inputs can be read, opar fails but writes a whole file of those.
 *
 * @typedef {object} Job
 * @property {string[]} words What follows "opar".
 * @property {Mounts} mounts
 * @property {boolean} [prints] Whether its answer is its standard output, and not a file for -o.
 * @property {string} [kind] A later job of the same kind takes its place while it waits.
 * @property {(progress: Progress) => void} [onProgress]
 * @property {AbortSignal} [signal]
 *
 * @typedef {Job & {resolve(result: Result): void, reject(error: unknown): void}} Queued
 */

export class Engine {
  constructor() {
    const script = new Blob([byId("worker-script").textContent ?? ""], { type: "text/javascript" });
    this.address = URL.createObjectURL(script);
    /** @type {Queued[]} The first is running. */
    this.queue = [];
    /** @type {Mounts | null} What the worker has. */
    this.mounts = null;
    /** @type {Worker | null} */
    this.worker = this.startWorker();
  }

  startWorker() {
    const worker = new Worker(this.address);
    worker.addEventListener("message", ({ data: { progress, result, fault } }) => {
      if (worker !== this.worker) return;
      if (progress) return this.queue[0].onProgress?.(progress);
      if (fault) return this.abandon(new Error(fault));
      this.queue.shift()?.resolve(result);
      this.startFirst();
    });
    worker.addEventListener("error", ({ message }) => {
      if (worker === this.worker) this.abandon(new Error(`The analyzer stopped: ${message}`));
    });
    worker.postMessage({ module: byId("module-data").textContent });
    this.mounts = null;
    return worker;
  }

  startFirst() {
    if (!this.queue.length) return;
    const { words, prints, mounts } = this.queue[0];
    this.worker ??= this.startWorker();
    this.worker.postMessage({ words, prints, mounts: mounts === this.mounts ? null : mounts });
    this.mounts = mounts;
  }

  /**
   * Ends the running job. The worker never listens while it runs, so it goes too.
   * @param {unknown} reason
   */
  abandon(reason) {
    this.worker?.terminate();
    this.worker = null;
    this.queue.shift()?.reject(reason);
    this.startFirst();
  }

  /**
   * @param {Queued} job
   * @param {unknown} reason
   */
  withdraw(job, reason) {
    const place = this.queue.indexOf(job);
    if (place > 0) this.queue.splice(place, 1)[0].reject(reason);
    else if (place === 0) this.abandon(reason);
  }

  /**
   * Fails with the command's messages if it has written nothing.
   * @param {Job} job
   */
  async run(job) {
    job.signal?.throwIfAborted();
    /** @type {Result} */
    const result = await new Promise((resolve, reject) => {
      const queued = { ...job, resolve, reject };
      const outdated = this.queue.find(({ kind }, place) => place && kind && kind === job.kind);
      if (outdated) this.withdraw(outdated, new Error("A later question took its place"));
      job.signal?.addEventListener("abort", () => this.withdraw(queued, job.signal?.reason));
      if (this.queue.push(queued) === 1) this.startFirst();
    });
    if (result.status && !result.isWritten) throw new Error(result.messages.trim());
    return result;
  }
}
