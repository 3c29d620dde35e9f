#include "capture/target/cpus.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/os/file.h"

static bool parse_number(const char **text, int *number)
{
	if (!g_ascii_isdigit(**text))
		return false;
	char *end;
	uint64_t value = g_ascii_strtoull(*text, &end, 10);
	*text = end;
	*number = (int)MIN(value, LIMIT_CPUS);
	return *number < LIMIT_CPUS;
}

static bool parse_range(const char *text, bool *listed)
{
	int first;
	if (!parse_number(&text, &first))
		return false;
	int last = first;
	if (*text == '-' && (text++, !parse_number(&text, &last)))
		return false;
	for (int cpu = first; cpu <= last; cpu++)
		listed[cpu] = true;
	return !*text && first <= last;
}

GArray *cpus_parse(const char *text, GError **error)
{
	bool listed[LIMIT_CPUS] = { 0 };
	g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
	bool valid = ranges[0];
	for (char **range = ranges; valid && *range; range++)
		valid = parse_range(g_strstrip(*range), listed);
	if (!valid)
		return fail_null(error, ERROR_USAGE, "'%s' is not a list of CPUs, such as 0,2-5",
				 text);
	GArray *cpus = g_array_new(false, false, sizeof(int));
	for (int cpu = 0; cpu < LIMIT_CPUS; cpu++)
		if (listed[cpu])
			g_array_append_val(cpus, cpu);
	return cpus;
}

static int compare_cpus(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

bool cpus_has(const GArray *cpus, int cpu)
{
	return bsearch(&cpu, cpus->data, cpus->len, sizeof(cpu), compare_cpus);
}

GArray *cpus_select(const char *text, GError **error)
{
	g_autofree char *online_text = file_text("/sys/devices/system/cpu/online");
	if (!online_text)
		return fail_null(error, ERROR_SYSTEM, "cannot list the CPUs; is /sys mounted?");
	g_autoptr(GArray) online = cpus_parse(g_strstrip(online_text), error);
	if (!online || !text)
		return g_steal_pointer(&online);
	g_autoptr(GArray) cpus = cpus_parse(text, error);
	for (unsigned i = 0; cpus && i < cpus->len; i++) {
		int cpu = g_array_index(cpus, int, i);
		if (!cpus_has(online, cpu))
			return fail_null(error, ERROR_NOT_FOUND,
					 "CPU %d is not online; these are: %s", cpu, online_text);
	}
	return g_steal_pointer(&cpus);
}
