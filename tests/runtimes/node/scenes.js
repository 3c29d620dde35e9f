// Usage: node --expose-gc --no-compilation-cache scenes.js SCENE...
const v8 = require("v8");
const vm = require("vm");
const { Worker, isMainThread, parentPort } = require("worker_threads");

function repeat(milliseconds, job) {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < milliseconds * 1000) job();
}

function loadWork(...flags) {
  flags.forEach(v8.setFlagsFromString);
  delete require.cache[require.resolve("./work.js")];
  const { outer } = require("./work.js");
  return function job() {
    for (let i = 0; i < 20; i++) outer(300);
  };
}

// (func (export "spin") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
const SPIN = "0061736d0100000001050160017f0003020100070801047370696e00000a10010e000340200041016b22000d000b0b";

function generate(name) {
  const text = `(function ${name}(n) { let s = 0; while (n--) s = (s * 31 + n) % 1003; return s; })`;
  return vm.runInThisContext(text);
}

const scenes = {
  ignition: () => repeat(120, loadWork("--no-sparkplug", "--no-maglev", "--no-turbofan")),
  sparkplug: () => repeat(120, loadWork("--sparkplug", "--no-maglev", "--no-turbofan")),
  maglev: () => repeat(120, loadWork("--sparkplug", "--maglev", "--no-turbofan")),
  turbofan: () => repeat(160, loadWork("--sparkplug", "--no-maglev", "--turbofan")),
  regexp: () => repeat(80, () => /(a|b)*c/.test("ab".repeat(200))),
  wasm() {
    const { spin } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(SPIN, "hex"))).exports;
    repeat(80, () => spin(1000000));
  },
  callback() {
    const job = loadWork();
    repeat(80, () => JSON.parse("1", function revive() { job(); }));
  },
  namesakes() {
    const first = { run(n) { while (n--) Math.sin(n); } };
    const second = { run(n) { while (n--) Math.cos(n); } };
    repeat(80, () => first.run(100000) ?? second.run(100000));
  },
  worker: () => new Promise((done) => new Worker(__filename).on("message", done)),
  // V8 gives up the code into which two callers were inlined, and makes frames for them.
  deoptimized() {
    v8.setFlagsFromString("--allow-natives-syntax");
    const job = loadWork("--turbofan");
    vm.runInThisContext(`(surprise) => {
      function lower(n) { if (n) surprise(); }
      function upper(n) { lower(n); }
      %PrepareFunctionForOptimization(lower);
      %PrepareFunctionForOptimization(upper);
      upper(0);
      %OptimizeFunctionOnNextCall(upper);
      upper(0);
      upper(1);
    }`)(function surprise() { repeat(80, job); });
  },
  // Each function is freed at once, and the next gets its addresses.
  successors() {
    const callers = [function even(f) { f(150000); }, function odd(f) { f(150000); }];
    const runOne = (caller, i) => caller(generate(`${caller.name}_${1000 + i}`));
    for (let i = 0, seed = 1; i < 100; i++, seed = (seed * 75 + 74) % 65537) {
      runOne(callers[seed % 2], i);
      gc();
    }
  },
  serve() {
    const job = loadWork();
    require("fs").writeFileSync("ready", "");
    for (const pause = new Int32Array(new SharedArrayBuffer(4)); ; ) {
      repeat(10, job);
      (function rest() { Atomics.wait(pause, 0, 0, 10); })();
    }
  },
};

async function main() {
  for (const name of process.argv.slice(2)) await scenes[name]();
  // See linger.bash.
  if (process.env.LINGER) {
    require("fs").writeFileSync("finished", "");
    require("fs").readFileSync(0);
  }
  process.exit();
}

// Its heap must outlast its samples too.
function inWorker() {
  repeat(200, loadWork());
  parentPort.postMessage("done");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

(isMainThread ? main : inWorker)();
