#pragma once

/**
 * An empty folder for the running test, removed when it ends. GLib's G_TEST_OPTION_ISOLATE_DIRS
 * would do, but it leaks on purpose, which fails the sanitizer build.
 */
const char *scratch_folder(void);
