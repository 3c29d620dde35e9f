// The places where the names of events come from. Each can look one up and list all of its own.
#pragma once

#include "capture/events/catalog.h"
#include "capture/events/event.h"

enum lookup {
	LOOKUP_FOUND,
	LOOKUP_ABSENT, // the name is not this source's
	LOOKUP_FAILED, // it is, but it cannot be used; the error is set
};

/** The pointer holds until the next part is added. */
struct event_part *kernel_event_add_part(struct kernel_event *event, uint32_t type,
					 uint64_t config);

/** Rewrites event->config after a change to the parts. */
void kernel_event_describe(struct kernel_event *event);

void catalog_add(GPtrArray *catalog, enum event_kind kind, const char *name,
		 const char *description);

/** Returns a short file below the folder @dir without surrounding space, or NULL with errno. */
char *sysfs_read(int dir, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Returns the sorted names in a folder below @dir; none if it cannot be read. */
GPtrArray *sysfs_list(int dir, const char *path);

/** Opens a folder below /sys, or below $OPAR_SYSFS if that is set. Returns -1 with errno. */
int sysfs_open(const char *path);

/** Finds the kernel's number for one of the names that mean the same on every CPU. */
bool generic_find(const char *name, uint32_t *type, uint64_t *config);
void generic_list(GPtrArray *catalog);

/** Looks up SUBSYSTEM:NAME. */
enum lookup tracepoint_lookup(struct kernel_event *event, const char *name, GError **error);
void tracepoint_list(GPtrArray *catalog);
