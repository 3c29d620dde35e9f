// Reads the files in a package: tar, cpio, zip, .deb, .rpm, or one compressed file.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct package_member {
	const char *path; // inside the package, with a leading slash
	int64_t mtime;
	int fd; // a scratch copy, which is overwritten after the call
	uint64_t size;
};

typedef bool (*package_member_fn)(const struct package_member *member, void *user, GError **error);

/** Whether a file called @name is likely to be a package. */
bool package_is_named_so(const char *name);

/**
 * Passes each ELF file in the package @fd to @visit, and each other regular file of at most
 * @others_limit bytes. Fails with ERROR_UNSUPPORTED if @fd is no package.
 */
bool package_read(int fd, const char *name, uint64_t others_limit, package_member_fn visit,
		  void *user, GError **error);
