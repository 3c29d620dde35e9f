// What the package does on Windows and macOS, as far as it can be checked elsewhere.
import assert from "node:assert/strict";
import { win32 } from "node:path";
import { browserProgram } from "../../viewer/node/browser.js";
import { replaceOpenFile, WindowsSpelling } from "../../viewer/node/windows.js";

const r = String.raw;
const spelling = new WindowsSpelling();
const isRefused = (path) => assert.throws(() => spelling.toMachine(path), { code: "ENOENT" }, path);

for (const [given, seen] of [
  [r`C:\Users\Zoë\a b.opar`, "/C:/Users/Zoë/a b.opar"],
  ["d:/runs/a.opar", "/d:/runs/a.opar"],
  ["C:\\", "/C:/"],
  [r`..\runs\a.opar`, "../runs/a.opar"],
  [r`\runs\a.opar`, "/runs/a.opar"],
  [r`\\nas\share\a.opar`, "/UNC/nas/share/a.opar"],
]) {
  assert.equal(spelling.fromMachine(given), seen);
  assert.equal(spelling.toMachine(seen), win32.normalize(given));
}
assert.equal(spelling.fromMachine(r`\\?\C:\long`), "/C:/long");
assert.equal(spelling.fromMachine(r`\\?\UNC\nas\share`), "/UNC/nas/share");
assert.equal(spelling.toMachine("/C:"), "C:\\");
assert.equal(spelling.toMachine(spelling.fromMachine("NUL")), r`\\.\nul`);

// What an archive could hold: other servers, ways out of a folder, and alternate streams.
assert.equal(spelling.toMachine("//stranger/share/a.c"), r`\stranger\share\a.c`);
["/UNC/stranger/share/a.c", r`\\stranger\share`, r`out/..\..\a`, "out/C:/a", "a.c:hidden"].forEach(
  isRefused,
);

const exists = (path) => [r`runs\a.opar`, r`.\src`].includes(path);
const respelled = (line) => spelling.respell(line.split(" "), exists).join(" ");
for (const [line, wanted] of [
  [r`report runs\a.opar --focus a\.b`, r`report runs/a.opar --focus a\.b`],
  [r`report --focus=std::\w+ C:\a.opar`, r`report --focus=std::\w+ /C:/a.opar`],
  [r`export -o new\a.svg --source-dir=.\src`, "export -o new/a.svg --source-dir=./src"],
  [r`export -onew\a.svg --output=D:\a`, "export -onew/a.svg --output=/D:/a"],
  [r`annotate --source-map /build=C:\src`, "annotate --source-map /build=/C:/src"],
  [r`annotate --source-map=/build=.\src`, "annotate --source-map=/build=./src"],
  [r`-l archive:C:\a.opar`, "-l archive:/C:/a.opar"],
  [r`record -o C:\a --via C:\b -- ls -o C:\c`, r`record -o /C:/a --via C:\b -- ls -o C:\c`],
])
  assert.equal(respelled(line), wanted);

const disk = new Map(Object.entries({ draft: "new", place: "old" }));
replaceOpenFile(
  {
    rename(from, to) {
      if (disk.has(to)) throw { code: "EPERM" };
      disk.set(to, disk.get(from)).delete(from);
    },
    remove: (path) => disk.delete(path),
  },
  "draft",
  "place",
);
assert.deepEqual([...disk], [["place", "new"]]);

assert.equal(browserProgram("win32", { SystemRoot: r`C:\Windows` }), r`C:\Windows\explorer.exe`);
assert.equal(browserProgram("darwin", {}), "/usr/bin/open");
assert.equal(browserProgram("darwin", { SSH_CONNECTION: "yes" }), undefined);
console.log("checked");
