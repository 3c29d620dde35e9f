#include "capture/record/meter/cpu_time.h"

#include <string.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/text.h"
#include "capture/target/tasks.h"

// The numbers on a line of /proc/stat. A guest's time is part of the first two.
enum {
	STAT_USER,
	STAT_NICE,
	STAT_SYSTEM,
	STAT_IDLE,
	STAT_IOWAIT,
	STAT_IRQ,
	STAT_SOFTIRQ,
	STAT_STEAL,
	NR_STATS
};

bool machine_time_read(const GArray *cpus, struct machine_time *time)
{
	g_autofree char *text = file_text("/proc/stat");
	if (!text)
		return false;
	int64_t sums[NR_STATS] = { 0 }, tick = proc_tick();
	char *at = text;
	for (unsigned i = 0; i < cpus->len; i++) {
		g_autofree char *name = g_strdup_printf("\ncpu%d ", g_array_index(cpus, int, i));
		at = strstr(at, name);
		if (!at)
			return false;
		at += strlen(name);
		for (int stat = 0; stat < NR_STATS; stat++)
			sums[stat] += g_ascii_strtoll(at, &at, 10) * tick;
	}
	int64_t interrupts = sums[STAT_IRQ] + sums[STAT_SOFTIRQ];
	int64_t kernel = sums[STAT_SYSTEM] + interrupts;
	*time = (struct machine_time){
		.busy = { sums[STAT_USER] + sums[STAT_NICE] + kernel, kernel },
		.idle = sums[STAT_IDLE] + sums[STAT_IOWAIT],
		.steal = sums[STAT_STEAL],
		.interrupts = interrupts,
		// A tick cannot land in a hard interrupt, so only a kernel that times them has any.
		.tasks_exclude_interrupts = sums[STAT_IRQ] > 0,
	};
	return true;
}

bool cgroup_time_read(int fd, struct cpu_time *time)
{
	g_autofree char *text = file_text("/proc/self/fd/%d/cpu.stat", fd);
	if (!text || !strstr(text, "usage_usec "))
		return false;
	time->all = (int64_t)text_number_after(text, "usage_usec ", 10) * 1000;
	time->kernel = (int64_t)text_number_after(text, "system_usec ", 10) * 1000;
	return true;
}
