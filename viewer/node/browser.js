// The user's web browser.
import { spawn } from "node:child_process";

/**
 * The program that opens a page, if there is a desktop to show it on.
 * @param {string} platform
 * @param {NodeJS.ProcessEnv} environment
 */
export function browserProgram(platform, environment) {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION, SystemRoot } = environment;
  if (BROWSER) return BROWSER;
  if (platform === "win32") return SSH_CONNECTION ? undefined : `${SystemRoot}\\explorer.exe`;
  if (platform === "darwin") return SSH_CONNECTION ? undefined : "/usr/bin/open";
  return DISPLAY || WAYLAND_DISPLAY ? "xdg-open" : undefined;
}

/**
 * Returns whether it has started, and does not wait for it.
 * @param {string} path
 */
export function openBrowser(path) {
  const program = browserProgram(process.platform, process.env);
  if (!program) return false;
  const child = spawn(program, [path], { detached: true, stdio: "ignore" });
  child.on("error", () => {}).unref();
  return child.pid !== undefined;
}
