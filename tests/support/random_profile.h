// Seeded profiles that use every table, and a way to tell whether two profiles are the same.
#pragma once

#include "archive/model/profile.h"

/** Its names hold markup, control characters and bytes that are not UTF-8. */
struct profile *random_profile(uint32_t seed, unsigned nr_samples);

/** Returns a line for each string, row, stored file and sample. Fields that are 0 are left out. */
char *profile_dump(const struct profile *profile);

/** Returns the archive of @profile. */
GBytes *profile_to_archive(const struct profile *profile);

/** Loads an archive from memory into a new profile, or returns NULL. */
struct profile *profile_from_archive(const void *data, size_t size, GError **error);
