// Usage: firefox.js FILE
// Loads it into the Firefox Profiler, and prints the self cost of every thread's functions.
const assert = require("node:assert/strict");
const { execFile } = require("node:child_process");
const { once } = require("node:events");
const { mkdtempSync, rmSync } = require("node:fs");
const { createServer } = require("node:http");
const { setTimeout: sleep } = require("node:timers/promises");
const { promisify } = require("node:util");
const { folder } = require("./tools.js");

// It holds a socket, whose path must be short.
const sessions = mkdtempSync("/tmp/opar-firefox-");

async function profiler(...words) {
  const program = `${folder}/node_modules/.bin/profiler-cli`;
  const env = { ...process.env, PROFILER_CLI_SESSION_DIR: sessions };
  return (await promisify(execFile)(process.execPath, [program, ...words], { env })).stdout;
}

// `load` gives up on a daemon that takes half a second to start, though the daemon goes on.
async function listThreads() {
  for (let attempt = 0; ; attempt++) {
    try {
      return JSON.parse(await profiler("thread", "list", "--session", "test", "--json")).threads;
    } catch (error) {
      if (attempt === 20) throw error;
      await sleep(500);
    }
  }
}

async function main() {
  const requests = [];
  const symbols = createServer((request, response) => {
    requests.push(request.url);
    response.writeHead(404).end();
  });
  await once(symbols.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${symbols.address().port}`;
  try {
    await profiler("load", process.argv[2], "--session", "test", "--symbol-server", url).catch(
      (error) => assert.match(error.stderr, /did not become ready/),
    );
    for (const { threadHandle } of await listThreads()) {
      const options = ["--thread", threadHandle, "--session", "test", "--limit", "0", "--json"];
      const { functions } = JSON.parse(await profiler("thread", "functions", ...options));
      for (const { name, selfSamples } of functions) console.log(`${name}\t${selfSamples}`);
    }
    assert.deepEqual(requests, []);
  } finally {
    symbols.close();
    await profiler("stop", "--all");
    rmSync(sessions, { recursive: true });
  }
}

main();
