#include "capture/samplers/bpf/program.h"

#include <linux/capability.h>
#include <unistd.h>

#include "base/error.h"
#include "capture/kernel/features.h"

#ifdef WITHOUT_BPF

bool program_load(struct program *program, const struct record_options *waits, GError **error)
{
	return fail(error, ERROR_UNSUPPORTED, "this opar was built without it");
}

void program_disown(struct program *program)
{
}

void program_clear(struct program *program)
{
}

bool program_set_limit(const struct program *program, uint32_t limit, GError **error)
{
	g_assert_not_reached();
}

bool program_set_output(const struct program *program, int cpu, int fd, GError **error)
{
	g_assert_not_reached();
}

#else

#include <bpf/bpf.h>

#include "capture/samplers/bpf/object.h"

static const _Alignas(8) uint8_t image[] = {
#include "copier.inc"
};

/**
 * From Linux 5.19 on, reading a user's memory in an interrupt could take a lock that the
 * interrupted code held, which hangs the machine. That was mended in 6.4, and later in 6.1.
 */
static bool may_hang(const struct utsname *system)
{
	// Debian's release is always 6.1.0, and its version has the true one.
	const char *debian = strstr(system->version, "Debian 6.1.");
	const char *release = debian ? debian + strlen("Debian ") : system->release;
	if (g_str_has_prefix(release, "6.1."))
		return strverscmp(release, "6.1.64") < 0;
	return strverscmp(release, "5.19") >= 0 && strverscmp(release, "6.4") < 0;
}

static bool check_system(GError **error)
{
	const struct utsname *system = &kernel_features()->system;
	if (!g_str_equal(system->machine, "x86_64") && !g_str_equal(system->machine, "aarch64"))
		return fail(error, ERROR_UNSUPPORTED, "it needs x86-64 or arm64");
	if (!kernel_grants(CAP_SYS_ADMIN) &&
	    !(kernel_grants(CAP_BPF) && kernel_grants(CAP_PERFMON)))
		return fail(error, ERROR_DENIED, "it needs root, or CAP_BPF and CAP_PERFMON");
	if (may_hang(system))
		return fail(error, ERROR_UNSUPPORTED,
			    "Linux %s has a fault by which it could hang the machine",
			    system->release);
	return kernel_features()->has_types ||
	       fail(error, ERROR_UNSUPPORTED,
		    "the kernel does not describe itself in " KERNEL_TYPES);
}

bool program_load(struct program *program, const struct record_options *waits, GError **error)
{
	if (!check_system(error))
		return false;
	program->object = object_open(image, sizeof(image));
	if (program->object)
		scheduler_watch_choose(program->object, waits);
	if (!program->object || bpf_object__load(program->object))
		return fail_errno(error,
				  "it needs Linux 5.15 and leave to call bpf, and the kernel "
				  "refused its program");
	program->fd = bpf_program__fd(
		bpf_object__find_program_by_name(program->object, "copy_live_stack"));
	program->hints = object_share(program->object, "hints", sizeof(*program->hints));
	if (!program->hints)
		return fail_errno(error, "cannot share memory with its program");
	return !waits || scheduler_watch_attach(&program->scheduler, program->object, waits) ||
	       fail_errno(error, "cannot attach its programs to the scheduler");
}

void program_disown(struct program *program)
{
	scheduler_watch_disown(&program->scheduler);
	g_clear_pointer(&program->object, bpf_object__close);
}

void program_clear(struct program *program)
{
	scheduler_watch_clear(&program->scheduler);
	program_disown(program);
	if (program->hints)
		munmap(g_steal_pointer(&program->hints), sizeof(struct hints));
}

static bool set_value(const struct program *program, const char *map, uint32_t key, uint32_t value,
		      GError **error)
{
	int fd = bpf_object__find_map_fd_by_name(program->object, map);
	return !bpf_map_update_elem(fd, &key, &value, BPF_ANY) ||
	       fail_errno(error, "cannot set the %s of the BPF program", map);
}

bool program_set_limit(const struct program *program, uint32_t limit, GError **error)
{
	return set_value(program, "limit", 0, limit, error);
}

bool program_set_output(const struct program *program, int cpu, int fd, GError **error)
{
	return set_value(program, "outputs", cpu, fd, error);
}

#endif
