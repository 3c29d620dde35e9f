#include "capture/kernel/features.h"

#include <glib.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/compat.h"
#include "base/os/file.h"
#include "base/text.h"

#define CAPABILITY_PERFMON 38 // of Linux 5.8, which older headers lack

static long read_setting(const char *name, long otherwise)
{
	g_autofree char *text = file_text("/proc/sys/kernel/%s", name);
	return text ? strtol(text, NULL, 10) : otherwise;
}

uint16_t kernel_max_stack(void)
{
	return (uint16_t)read_setting("perf_event_max_stack", 0); // as the kernel narrows it
}

/** Whether the least of events opens with the additions in @attr. */
static bool accepts(struct perf_event_attr attr)
{
	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
	AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd >= 0;
}

static void *probe(void *table)
{
	struct kernel_features *features = table;
	uname(&features->system);
	features->paranoid = read_setting("perf_event_paranoid", LONG_MIN);
	features->kptr_restrict = read_setting("kptr_restrict", LONG_MIN);
	features->ptrace_scope = read_setting("yama/ptrace_scope", 0);
	features->has_perf_events = accepts((struct perf_event_attr){ 0 });
	features->has_types = !access(KERNEL_TYPES, R_OK);
	long rate = read_setting("perf_event_max_sample_rate", INT32_MAX);
	features->max_sample_rate = MAX(rate, 1);
	features->max_stack = kernel_max_stack();
	features->counts_lost =
		accepts((struct perf_event_attr){ .read_format = PERF_FORMAT_LOST });
	// Unless patched, Linux 5.12 to 7.2 leave the flag that says "build ID" set in the record
	// that the next event gets, which misleads a perf that runs beside us.
	features->has_safe_build_ids = strverscmp(features->system.release, "7.3") >= 0;
	// Linux 5.1 to 7.2 likewise hand on a record of generated code with its size grown.
	features->has_safe_ksymbols =
		features->has_safe_build_ids && accepts((struct perf_event_attr){ .ksymbol = 1 });
	return features;
}

const struct kernel_features *kernel_features(void)
{
	static struct kernel_features features;
	static GOnce once = G_ONCE_INIT;
	return g_once(&once, probe, &features);
}

bool kernel_grants(unsigned capability)
{
	g_autofree char *status = file_text("/proc/self/status");
	g_autofree char *users = file_text("/proc/self/uid_map");
	bool is_in_first_namespace = !users || strstr(users, " 4294967295");
	return is_in_first_namespace &&
	       text_number_after(status, "\nCapEff:", 16) >> capability & 1;
}

bool kernel_grants_monitoring(void)
{
	return kernel_grants(CAPABILITY_PERFMON) || kernel_grants(CAP_SYS_ADMIN);
}
