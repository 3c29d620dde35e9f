#include "formats/in/perf/series.h"

#include <inttypes.h>

#include "base/hash.h"

static const char *const hardware_names[] = {
	[PERF_COUNT_HW_CPU_CYCLES] = "cycles",
	[PERF_COUNT_HW_INSTRUCTIONS] = "instructions",
	[PERF_COUNT_HW_CACHE_REFERENCES] = "cache-references",
	[PERF_COUNT_HW_CACHE_MISSES] = "cache-misses",
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "branches",
	[PERF_COUNT_HW_BRANCH_MISSES] = "branch-misses",
	[PERF_COUNT_HW_BUS_CYCLES] = "bus-cycles",
	[PERF_COUNT_HW_REF_CPU_CYCLES] = "ref-cycles",
};

static const char *const software_names[] = {
	[PERF_COUNT_SW_CPU_CLOCK] = "cpu-clock",
	[PERF_COUNT_SW_TASK_CLOCK] = "task-clock",
	[PERF_COUNT_SW_PAGE_FAULTS] = "page-faults",
	[PERF_COUNT_SW_CONTEXT_SWITCHES] = "context-switches",
	[PERF_COUNT_SW_CPU_MIGRATIONS] = "cpu-migrations",
	[PERF_COUNT_SW_PAGE_FAULTS_MIN] = "minor-faults",
	[PERF_COUNT_SW_PAGE_FAULTS_MAJ] = "major-faults",
};

/** Old and unfinished files do not name their events. */
static char *make_name(const struct perf_event *event)
{
	uint64_t config = event->attr.config;
	const char *name = event->name;
	if (!name && event->attr.type == PERF_TYPE_HARDWARE &&
	    config < G_N_ELEMENTS(hardware_names))
		name = hardware_names[config];
	if (!name && event->attr.type == PERF_TYPE_SOFTWARE &&
	    config < G_N_ELEMENTS(software_names))
		name = software_names[config];
	return name ? g_strdup(name)
		    : g_strdup_printf("type-%u-config-%#" PRIx64, event->attr.type, config);
}

/** Events of one name would be added up, so the second is NAME#2. */
static uint32_t add_name(struct profile *profile, const struct perf_event *event, GHashTable *uses)
{
	g_autofree char *name = make_name(event);
	unsigned use = GPOINTER_TO_UINT(g_hash_table_lookup(uses, name)) + 1;
	g_hash_table_insert(uses, g_strdup(name), GUINT_TO_POINTER(use));
	g_autofree char *numbered = use > 1 ? g_strdup_printf("%s#%u", name, use) : NULL;
	return profile_add_string(profile, numbered ?: name);
}

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static uint32_t add_series(struct profile *profile, struct series series,
			   const struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	g_autofree char *config =
		g_strdup_printf("type=%u config=%#" PRIx64, attr->type, (uint64_t)attr->config);
	bool is_time = is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
		       is_software(attr, PERF_COUNT_SW_TASK_CLOCK) ||
		       !g_strcmp0(event->name, "offcpu-time");
	series.period = attr->freq ? 0 : attr->sample_period;
	series.frequency = attr->freq ? MIN(attr->sample_freq, UINT32_MAX) : 0;
	series.config = profile_add_string(profile, config);
	series.flags =
		(attr->exclude_kernel ? SERIES_NO_KERNEL : 0) |
		(attr->exclude_user ? SERIES_NO_USER : 0) |
		(attr->precise_ip >= 2 && attr->type != PERF_TYPE_SOFTWARE ? SERIES_EXACT : 0);
	series.nr_values = 1;
	series.values[0].unit = profile_add_string(profile, is_time ? "nanoseconds" : "count");
	return profile_add_series(profile, &series);
}

uint32_t *perf_add_series(struct profile *profile, uint32_t source,
			  const struct perf_header *header)
{
	uint32_t *ids = g_new0(uint32_t, header->events->len);
	g_autoptr(GHashTable) uses = string_map_new(NULL);
	uint64_t leader_fields = 0;
	for (unsigned i = 0; i < header->events->len; i++) {
		const struct perf_event *event = header->events->pdata[i];
		// The members of a group may have no samples but their leader's, with its stacks.
		uint64_t fields = event->attr.sample_type;
		if (event->attr.sample_period)
			leader_fields = fields;
		else
			fields |= leader_fields;
		if (is_software(&event->attr, PERF_COUNT_SW_DUMMY))
			continue;
		bool has_stacks = fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
		struct series series = { .source = source,
					 .name = add_name(profile, event, uses),
					 .shape = has_stacks ? SHAPE_STACKS : SHAPE_FLAT };
		ids[i] = add_series(profile, series, event);
	}
	return ids;
}
