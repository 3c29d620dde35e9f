// The ways in which a process gets away from the events that were opened for it.
#pragma once

enum escape {
	ESCAPE_SET_UID_MISSED,
	ESCAPE_SET_UID_FOLLOWED,
	ESCAPE_CGROUP_MISSED,
	ESCAPE_CGROUP_FOLLOWED,
	ESCAPE_TO_NEW_CPU,
	ESCAPE_START_MISSED,
	ESCAPE_START_FOLLOWED,
	NR_ESCAPES
};

#define ESCAPE_BIT(escape) (1U << (escape))
#define ESCAPES_MISSED (ESCAPE_BIT(ESCAPE_SET_UID_MISSED) | ESCAPE_BIT(ESCAPE_CGROUP_MISSED))

/** What to tell the user. */
static inline const char *escape_text(enum escape escape)
{
	static const char *const texts[NR_ESCAPES] = {
		"the work of a set-uid program and its descendants is missing: the kernel drops "
		"the "
		"events of a process that runs a set-uid, set-gid, privileged or unreadable file, "
		"and only root can open them again, if it is still running",
		"the first moments of a set-uid program are missing: the kernel dropped its "
		"events, "
		"which were then opened again",
		"a process left the recording's cgroup, and its work from there on is missing; "
		"--own-cgroup=no follows such processes",
		"a process left the recording's cgroup, and up to 0.1 s of its work is missing; "
		"--own-cgroup=no follows such processes without a gap",
		"a CPU came online during the recording, and what ran on it is missing",
		"a start of the service is missing: it ended before it was noticed, or its events "
		"were refused",
		"the service started during the recording, and its first moments are missing; the "
		"audit counts them",
	};
	return texts[escape];
}
