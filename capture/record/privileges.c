#include "capture/record/privileges.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/compat.h"

#define FILE_CAPABILITIES (1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH)

struct capabilities {
	struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3];
};

/** @call is SYS_capget or SYS_capset, which concern the calling thread alone. */
static bool capabilities_call(long call, struct capabilities *capabilities)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	return !syscall(call, &header, capabilities->words);
}

static bool forbid_calls(GError **error)
{
	static const int forbidden[] = {
		SCMP_SYS(execve),	   SCMP_SYS(execveat),
		SCMP_SYS(socket),	   SCMP_SYS(connect),
		SCMP_SYS(io_uring_setup),  SCMP_SYS(unshare),
		SCMP_SYS(perf_event_open), SCMP_SYS(bpf),
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int status = filter ? 0 : -ENOMEM;
	for (unsigned i = 0; !status && i < G_N_ELEMENTS(forbidden); i++)
		status = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), forbidden[i], 0);
	if (!status)
		status = seccomp_load(filter); // sets no_new_privs too
	seccomp_release(filter);
	errno = -status;
	return !status || fail_errno(error, "cannot restrict the recorder's system calls");
}

static bool leave_root(void)
{
	const uid_t id = UNPRIVILEGED_ID;
	return !setgroups(0, NULL) && !setresgid(id, id, id) && !setresuid(id, id, id);
}

bool privileges_drop_capabilities(void)
{
	return capabilities_call(SYS_capset, &(struct capabilities){ 0 });
}

bool privileges_drop(GError **error)
{
	// A user namespace or a container may offer no other user. Then only capabilities go.
	if (geteuid() == 0 && !leave_root() && errno != EINVAL && errno != EPERM)
		return fail_errno(error, "cannot give up root");
	if (!privileges_drop_capabilities())
		return fail_errno(error, "cannot give up capabilities");
	return forbid_calls(error);
}

/** The C library's setgroups() would change every thread. */
static bool set_thread_groups(const GArray *groups)
{
	return !syscall(SYS_SET_GROUPS, groups ? groups->len : 0, groups ? groups->data : NULL);
}

static bool set_file_ids(uid_t uid, gid_t gid)
{
	setfsgid(gid);
	setfsuid(uid);
	// They report no error, only the ID in force.
	return (gid_t)setfsgid(-1) == gid && (uid_t)setfsuid(-1) == uid;
}

static GArray *get_thread_groups(void)
{
	GArray *groups = g_array_new(false, false, sizeof(gid_t));
	int count = getgroups(0, NULL);
	g_array_set_size(groups, MAX(count, 0));
	count = getgroups((int)groups->len, (gid_t *)groups->data);
	return g_array_set_size(groups, MAX(count, 0));
}

int privileges_open_as(const struct credentials *credentials, int (*open_file)(const void *what),
		       const void *what)
{
	struct capabilities own = { 0 };
	if (!capabilities_call(SYS_capget, &own))
		return -1;
	bool is_root = geteuid() == 0;
	if (!is_root && !own.words[0].effective)
		return open_file(what);

	g_autoptr(GArray) own_groups = get_thread_groups();
	bool changed_groups = set_thread_groups(credentials->groups);
	bool changed_ids = set_file_ids(credentials->uid, credentials->gid);
	struct capabilities lesser = own;
	lesser.words[0].effective &= credentials->capabilities & FILE_CAPABILITIES;
	lesser.words[1].effective = 0;
	int fd = -1;
	errno = EACCES;
	if ((changed_ids || !is_root) && capabilities_call(SYS_capset, &lesser))
		fd = open_file(what);
	int cause = errno;

	set_file_ids(geteuid(), getegid());
	capabilities_call(SYS_capset, &own);
	if (changed_groups)
		set_thread_groups(own_groups);
	errno = cause;
	return fd;
}
