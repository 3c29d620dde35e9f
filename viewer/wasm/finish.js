// Usage: node finish.js FROM.wasm TO.wasm
// Makes two changes to the linked module. Both only append to it, so no index changes.
//
// Nothing can interrupt WebAssembly from outside without ending its thread. So loops keep a count,
// and once in 2^20 turns call host_tick, where the host can end a job that has run too long.
//
// GLib calls functions through pointers of other types, such as a comparison with a third argument
// that it ignores. WebAssembly refuses that. So every function in the table that takes up to three
// integers gets one type. Emscripten's own remedy makes every such call pass sixteen.
import { readFileSync, writeFileSync } from "node:fs";
import * as binary from "./binary.js";

const { I32, leb, OP, Reader, readVector, SECTION, vector } = binary;
const TICK_STEP = [0x80, 0x20]; // 2^12, so that 32 bits wrap after 2^20 turns
const NR_COMMON_PARAMETERS = 3;
const NO_RESULT = 0x40;
const ZERO = [OP.constant, 0];

const wasm = readFileSync(process.argv[2]);
const sections = binary.readSections(wasm);
const readerOf = (/** @type {number} */ id) => new Reader(sections.get(id) ?? Buffer.alloc(1));

const types = readVector(readerOf(SECTION.types), (reader) => {
  reader.byte();
  return { parameters: reader.block(), results: reader.block() };
});
const imports = readVector(readerOf(SECTION.imports), (reader) => {
  const [, name, kind] = [reader.block(), reader.block().toString(), reader.byte()];
  if (kind) throw new Error(`the import ${name} is no function`);
  return { name, type: reader.number() };
});
const functionTypes = readVector(readerOf(SECTION.functions), (reader) => reader.number());
const bodies = readVector(readerOf(SECTION.code), (reader) => reader.block());

/** @param {number} type */
function isSmall(type) {
  const { parameters, results } = types[type];
  return (
    parameters.length <= NR_COMMON_PARAMETERS && [...parameters, ...results].every((t) => t === I32)
  );
}

const commonType = types.findIndex(
  ({ parameters, results }, type) =>
    isSmall(type) && parameters.length === NR_COMMON_PARAMETERS && results.length,
);

/** Returns its index. */
function addGlobal() {
  const reader = readerOf(SECTION.globals);
  const index = reader.number();
  const mutableZero = Buffer.from([I32, 1, ...ZERO, OP.end]);
  const parts = [Buffer.from(leb(index + 1)), reader.bytes.subarray(reader.at), mutableZero];
  sections.set(SECTION.globals, Buffer.concat(parts));
  return index;
}

/**
 * What each turn of a loop does.
 * @param {number} index of the count
 */
function tickWith(index) {
  const [get, set] = [OP.globalGet, OP.globalSet].map((opcode) => [opcode, ...leb(index)]);
  const tick = leb(imports.findIndex(({ name }) => name === "host_tick"));
  const count = [...get, OP.constant, ...TICK_STEP, OP.add, ...set];
  return [...count, ...get, OP.isZero, OP.if, NO_RESULT, OP.call, ...tick, OP.end];
}

/**
 * The table's index is on top of the arguments, so the zeros go below it through a global.
 * @param {Buffer} instruction
 * @param {number} scratch
 */
function commonCall(instruction, scratch) {
  const type = new Reader(instruction.subarray(1)).number();
  if (!isSmall(type) || type === commonType) return undefined;
  const { parameters, results } = types[type];
  const zeros = Array(NR_COMMON_PARAMETERS - parameters.length)
    .fill(ZERO)
    .flat();
  const padding = [OP.globalSet, ...leb(scratch), ...zeros, OP.globalGet, ...leb(scratch)];
  return [...padding, OP.callIndirect, ...leb(commonType), 0, ...(results.length ? [] : [OP.drop])];
}

/**
 * Returns a function of the common type that calls this one.
 * @param {number} callee
 */
function adapt(callee) {
  const type = imports[callee]?.type ?? functionTypes[callee - imports.length];
  if (!isSmall(type) || type === commonType) return callee;
  const { parameters, results } = types[type];
  const given = [...parameters].flatMap((_, index) => [OP.localGet, index]);
  const result = results.length ? [] : ZERO;
  bodies.push(Buffer.from([0, ...given, OP.call, ...leb(callee), ...result, OP.end]));
  return imports.length + functionTypes.push(commonType) - 1;
}

function adaptTable() {
  const reader = readerOf(SECTION.elements);
  const head = Buffer.from([1, 0, OP.constant, 1, OP.end]); // one segment, from index 1 on
  if (!head.equals(reader.bytes.subarray(0, (reader.at = head.length))))
    throw new Error("the table is not as expected");
  const entries = readVector(reader, () => leb(adapt(reader.number())));
  sections.set(SECTION.elements, Buffer.concat([head, vector(entries)]));
}

const scratchGlobal = addGlobal();
const turn = tickWith(addGlobal());
bodies.forEach((body, index) => {
  bodies[index] = binary.rewriteBody(body, (opcode, instruction) =>
    opcode === OP.loop ? [...instruction, ...turn] : commonCall(instruction, scratchGlobal),
  );
});
adaptTable();
sections.set(SECTION.functions, vector(functionTypes.map((type) => leb(type))));
sections.set(SECTION.code, vector(bodies.map(binary.withSize)));
const result = binary.joinSections(wasm, sections);
new WebAssembly.Module(result); // which checks it
writeFileSync(process.argv[3], result);
