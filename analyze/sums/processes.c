// Each archive of a rotation has a source of its own, and so its own row for a process that lives
// on. Read together, they are one process again.
#include "analyze/sums/analysis_private.h"

uint32_t *processes_find_firsts(const struct profile *profile)
{
	g_auto(Table) sources = { 0 };
	g_auto(Table) seen = { 0 };
	table_init(&sources, sizeof(struct source));
	table_init(&seen, sizeof(struct process));
	uint32_t *by_process = g_new0(uint32_t, profile_len(profile, TABLE_PROCESS));
	g_autofree uint32_t *by_key = g_new0(uint32_t, profile_len(profile, TABLE_PROCESS));
	profile_for_each(profile, TABLE_PROCESS, id) {
		struct process process = *profile_process(profile, id);
		struct source source = *profile_source(profile, process.source);
		// Only its start tells a process from a later one with its pid.
		if (process.start_time) {
			source.start_time = 0;
			process.source = table_intern(&sources, &source);
		}
		uint32_t key = table_intern(&seen, &process);
		by_process[id] = by_key[key] = by_key[key] ?: id;
	}
	return by_process;
}

uint32_t analysis_process(const struct analysis *analysis, uint32_t thread)
{
	return analysis->internal
		->first_processes[profile_thread(analysis->profile, thread)->process];
}
