// Judges the files that a process maps. It parses them, so it must run without privileges.
#pragma once

#include "archive/locate/file_opener.h"
#include "capture/doctor/doctor.h"
#include "capture/shared/mapping.h"

struct file_access {
	pid_t pid;
	const char *perf_map;	  // where the process would write one
	struct file_opener named; // in the process's root, with its rights

	/** Opens what may be the file of mapping @index, by an enum route. Gets named.user. */
	int (*open_mapped)(unsigned index, unsigned route, void *user);
};

/** @mappings are of struct mapping, one for each file. */
void doctor_examine_files(GPtrArray *findings, const GArray *mappings,
			  const struct file_access *access);
