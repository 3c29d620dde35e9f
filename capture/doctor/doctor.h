// What this machine allows a recording, and what a process offers one. Events are opened only on
// the caller itself, and the process is only read.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct finding {
	char *topic;   // docs/reference/doctor.md lists them
	char *subject; // a sampler, a file or a runtime; or NULL
	bool is_ok;
	char *detail;
	char *remedy; // one shell command, or NULL
};

/** Returns an empty array that owns its findings. */
GPtrArray *findings_new(void);

/** Copies the texts, and cleans them. A finding that is ok keeps no remedy. */
void findings_add(GPtrArray *findings, const char *topic, const char *subject, bool is_ok,
		  const char *detail, const char *remedy);

/** The samplers are asked about attaching to @pid, or about a command if that is 0. */
void doctor_examine_box(GPtrArray *findings, pid_t pid);

/** It forks, so call it before any thread is started. Fails if there is no such process. */
bool doctor_examine_process(GPtrArray *findings, pid_t pid, GError **error);
