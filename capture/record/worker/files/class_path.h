// A class does not say where its source is, but a JVM's class path says where it was built.
#pragma once

#include "capture/shared/provider.h"

/**
 * Opens the source that the JVM @pid calls @name, as in com/acme/App.java, or returns -1. It must
 * be no newer than what was built from it, and that must be unchanged since the date @started.
 * @arguments are its command line, each with a NUL.
 */
int class_path_open_source(const struct provider *provider, int32_t pid, GBytes *arguments,
			   const char *name, int64_t started);
