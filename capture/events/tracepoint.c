// The kernel's tracepoints, whose numbers are in tracefs.
#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/text.h"
#include "capture/events/sources.h"

// The mount is attached nowhere, so no other process sees it and it ends with its descriptors.
static int open_in_private_mount(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	AUTO_CLOSE int root =
		(int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	return root < 0 ? -1 : openat(root, "events", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int open_tracepoints(void)
{
	int fd = sysfs_open("kernel/tracing/events");
	if (fd < 0)
		fd = sysfs_open("kernel/debug/tracing/events");
	return fd < 0 ? open_in_private_mount() : fd;
}

enum lookup tracepoint_lookup(struct kernel_event *event, const char *name, GError **error)
{
	g_auto(GStrv) words = g_strsplit(name, ":", 0);
	if (g_strv_length(words) != 2 || !*words[0] || !*words[1] || strpbrk(name, "/."))
		return LOOKUP_ABSENT;

	AUTO_CLOSE int dir = open_tracepoints();
	g_autofree char *id = dir < 0 ? NULL : sysfs_read(dir, "%s/%s/id", words[0], words[1]);
	if (!id && (dir < 0 || errno == EACCES)) {
		fail(error, ERROR_DENIED,
		     "%s: cannot read the kernel's tracepoints. Run as root, or mount tracefs on "
		     "/sys/kernel/tracing so that you can read it",
		     name);
		return LOOKUP_FAILED;
	}
	uint64_t number;
	if (!text_parse_number(id, UINT64_MAX, &number))
		return LOOKUP_ABSENT;

	kernel_event_add_part(event, PERF_TYPE_TRACEPOINT, number);
	event->by_period = true;
	event->tracepoint = g_strdup(name);
	// These alone are reported with the registers of user mode.
	event->kernel_only = !g_str_equal(words[0], "syscalls");
	return LOOKUP_FOUND;
}

uint32_t kernel_event_field_offset(const struct kernel_event *event, const char *name)
{
	g_autofree char *folder = g_strdelimit(g_strdup(event->tracepoint), ":", '/');
	AUTO_CLOSE int dir = open_tracepoints();
	g_autofree char *format = dir < 0 ? NULL : sysfs_read(dir, "%s/format", folder);
	g_autofree char *key = g_strdup_printf(" %s;\toffset:", name);
	return text_number_after(format, key, 10);
}

void tracepoint_list(GPtrArray *catalog)
{
	AUTO_CLOSE int dir = open_tracepoints();
	g_autoptr(GPtrArray) subsystems = sysfs_list(dir, ".");
	for (unsigned i = 0; i < subsystems->len; i++) {
		const char *subsystem = subsystems->pdata[i];
		// The tracer's own record types have numbers too, but are not tracepoints.
		if (g_str_equal(subsystem, "ftrace"))
			continue;
		g_autoptr(GPtrArray) names = sysfs_list(dir, subsystem);
		for (unsigned j = 0; j < names->len; j++) {
			const char *own = names->pdata[j];
			g_autofree char *id = g_strdup_printf("%s/%s/id", subsystem, own);
			g_autofree char *name = g_strconcat(subsystem, ":", own, NULL);
			if (faccessat(dir, id, F_OK, 0) == 0)
				catalog_add(catalog, EVENT_TRACEPOINT, name, "");
		}
	}
}
