// What the path of a cgroup tells: systemd, the container runtimes and Kubernetes each name their
// cgroups after what runs there. The recorder finds its target by this, and reports their labels.
#pragma once

#include <glib.h>
#include <stdbool.h>

#define CONTAINER_ID_LENGTH 64

enum tenant {
	TENANT_UNIT,	  // of the host's systemd, or of a user's; never one within a container
	TENANT_CONTAINER, // the innermost one's whole ID
	TENANT_POD,	  // its UID
	NR_TENANTS
};

/** As labels and `--by` spell them. */
extern const char *const tenant_names[NR_TENANTS];

/** Each is NULL if the path does not tell. */
typedef struct tenants {
	char *names[NR_TENANTS];
	char *manager; // such as "user@1000.service", if the path goes on below that

	// What the last folder of the path itself stands for.
	char *own_unit; // may be a slice
	bool is_container;
} Tenants;

/** @path is as in /proc/PID/cgroup, and may be any bytes. */
struct tenants tenants_of_cgroup(const char *path);
void tenants_clear(struct tenants *tenants);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tenants, tenants_clear)

/** Completes a unit's name as systemctl does, and keeps * and ?. The caller frees it. */
char *unit_name_complete(const char *typed);
