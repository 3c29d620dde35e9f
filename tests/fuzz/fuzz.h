// What the libFuzzer targets share. Each is a file NAME_fuzz.c, with its seeds in seeds/NAME/.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#include "base/os/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// In the place of GLib's. The secret of base/hash.c steers the coverage, and so the whole run.
GRand *g_rand_new(void)
{
	return g_rand_new_with_seed(1);
}

/** Returns the input as a file in memory, which the caller closes. */
static inline int fuzz_file(const uint8_t *data, size_t size)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC);
	if (fd < 0 || !fd_write_all(fd, data, size))
		g_error("cannot make a file in memory");
	return fd;
}
