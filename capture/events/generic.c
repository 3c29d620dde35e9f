// The events that the kernel defines for every CPU, under the names that Linux users know.
#include "capture/events/sources.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct generic {
	const char *name, *other_name;
	uint32_t type;
	uint64_t config;
	const char *description;
} generics[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Core cycles while not halted" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions completed" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
	  "Cache accesses, on most CPUs to the last level" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES),
	  "Cache misses, on most CPUs in the last level" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches completed" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Branches predicted wrongly" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Cycles of the bus clock" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Cycles spent waiting for instructions" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "Cycles spent waiting for data or execution units" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal frequency" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Nanoseconds on a CPU, by the CPU's timer" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "Nanoseconds on a CPU, by the task's clock" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for a disk" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times that a task left its CPU" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Switches to another cgroup's task" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
	  "Unaligned accesses that the kernel completed" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
	  "Instructions that the kernel emulated" },
};

static const struct {
	const char *name, *description;
} caches[PERF_COUNT_HW_CACHE_MAX] = {
	[PERF_COUNT_HW_CACHE_L1D] = { "L1-dcache", "the first-level data cache" },
	[PERF_COUNT_HW_CACHE_L1I] = { "L1-icache", "the first-level instruction cache" },
	[PERF_COUNT_HW_CACHE_LL] = { "LLC", "the last-level cache" },
	[PERF_COUNT_HW_CACHE_DTLB] = { "dTLB", "the data TLB" },
	[PERF_COUNT_HW_CACHE_ITLB] = { "iTLB", "the instruction TLB" },
	[PERF_COUNT_HW_CACHE_BPU] = { "branch", "the branch predictor" },
	[PERF_COUNT_HW_CACHE_NODE] = { "node", "the local node's memory" },
};

// In the kernel's order: each operation's accesses, then its misses.
static const struct {
	const char *name, *description;
} accesses[] = {
	{ "loads", "Reads from" },	     { "load-misses", "Reads that missed" },
	{ "stores", "Writes to" },	     { "store-misses", "Writes that missed" },
	{ "prefetches", "Prefetches into" }, { "prefetch-misses", "Prefetches that missed" },
};

static char *cache_event_name(unsigned cache, unsigned access)
{
	return g_strconcat(caches[cache].name, "-", accesses[access].name, NULL);
}

static bool is_named(const char *name, const char *wanted)
{
	return name && g_ascii_strcasecmp(name, wanted) == 0;
}

bool generic_find(const char *name, uint32_t *type, uint64_t *config)
{
	for (unsigned i = 0; i < G_N_ELEMENTS(generics); i++) {
		if (is_named(generics[i].name, name) || is_named(generics[i].other_name, name)) {
			*type = generics[i].type;
			*config = generics[i].config;
			return true;
		}
	}
	for (unsigned cache = 0; cache < G_N_ELEMENTS(caches); cache++) {
		for (unsigned access = 0; access < G_N_ELEMENTS(accesses); access++) {
			g_autofree char *candidate = cache_event_name(cache, access);
			if (is_named(candidate, name)) {
				*type = PERF_TYPE_HW_CACHE;
				*config = cache | (access / 2) << 8 | (access % 2) << 16;
				return true;
			}
		}
	}
	return false;
}

void generic_list(GPtrArray *catalog)
{
	for (unsigned i = 0; i < G_N_ELEMENTS(generics); i++) {
		bool hardware = generics[i].type == PERF_TYPE_HARDWARE;
		catalog_add(catalog, hardware ? EVENT_HARDWARE : EVENT_SOFTWARE, generics[i].name,
			    generics[i].description);
	}
	for (unsigned cache = 0; cache < G_N_ELEMENTS(caches); cache++) {
		for (unsigned access = 0; access < G_N_ELEMENTS(accesses); access++) {
			g_autofree char *name = cache_event_name(cache, access);
			g_autofree char *description = g_strjoin(" ", accesses[access].description,
								 caches[cache].description, NULL);
			catalog_add(catalog, EVENT_CACHE, name, description);
		}
	}
}
