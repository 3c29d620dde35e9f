// Knows a binary again that an archive does not hold. The fingerprint is a row of the checksum
// table whose file is the object's own path.
#pragma once

#include "archive/elf/identity.h"

/**
 * Returns an MD5 in hex, which the caller frees. With a build ID it covers only what is loaded, and
 * so is the same for a stripped copy. Without one it covers the whole file.
 */
char *fingerprint_of(int fd, const struct elf_identity *identity);

void fingerprint_add(struct profile *profile, uint32_t object, int fd,
		     const struct elf_identity *identity);

/** Returns each object's fingerprint or NULL, by id. The caller frees the array alone. */
const char **fingerprints_gather(const struct profile *profile);
