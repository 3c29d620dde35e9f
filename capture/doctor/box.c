#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "capture/doctor/doctor.h"
#include "capture/kernel/features.h"
#include "capture/samplers/sampler.h"
#include "capture/target/tasks.h"

#define CAPABILITY_CHECKPOINT_RESTORE 40 // of Linux 5.9, which older headers lack

#define AS_ROOT "sudo opar record ..."

/** What would allow events that need kernel.perf_event_paranoid at @level or below. */
static char *remedy_for_denial(int level)
{
	const struct kernel_features *kernel = kernel_features();
	bool is_filtered = !kernel->has_perf_events && prctl(PR_GET_SECCOMP) > 0;
	if (is_filtered || (geteuid() == 0 && !kernel_grants_monitoring()))
		return g_strdup_printf("docker run --cap-add %s ...",
				       strverscmp(kernel->system.release, "5.8") < 0 ? "SYS_ADMIN"
										     : "PERFMON");
	if (kernel->paranoid > level && !kernel_grants_monitoring())
		return g_strdup_printf("sudo sysctl kernel.perf_event_paranoid=%d", level);
	return geteuid() ? g_strdup(AS_ROOT) : NULL;
}

static void add_verdict(GPtrArray *findings, const char *topic, const char *subject,
			const char *benefit, const GError *refusal, int level)
{
	g_autofree char *remedy =
		refusal && refusal->code == ERROR_DENIED ? remedy_for_denial(level) : NULL;
	findings_add(findings, topic, subject, !refusal, refusal ? refusal->message : benefit,
		     remedy);
}

/** Without the capability, that takes the same right as reading its mappings. */
static bool may_open_events_on(pid_t pid, GError **error)
{
	g_autofree char *maps = task_read(pid, "maps", NULL);
	return maps || kernel_grants_monitoring() ||
	       fail(error, ERROR_DENIED, "process %d is another user's, or is protected", pid);
}

/** Returns the name of the sampler that a recording with @options would use, or NULL. */
static const char *try_plan(struct record_options options, pid_t pid, GError **error)
{
	char *command[] = { "true", NULL };
	options.output = "-";
	options.target = pid ? (struct target_options){ .pids = &pid, .nr_pids = 1 }
			     : (struct target_options){ .command = command };
	g_auto(Plan) plan = { 0 };
	struct sampler *sampler =
		plan_init(&plan, &options, error) ? sampler_choose(&plan, error) : NULL;
	if (!sampler)
		return NULL;
	const struct sampler_type *type = sampler->type;
	type->close(sampler, 0);
	bool is_allowed = type->may_attach ? type->may_attach(pid, error)
					   : !pid || may_open_events_on(pid, error);
	return is_allowed ? type->name : NULL;
}

static void examine_samplers(GPtrArray *findings, pid_t pid)
{
	g_autoptr(GError) refusal = NULL;
	const char *chosen = try_plan((struct record_options){ 0 }, pid, &refusal);
	g_autofree char *choice = g_strconcat("with the sampler ", chosen, NULL);
	add_verdict(findings, "recording", NULL, choice, refusal, 2);
	for (unsigned i = 0; sampler_name(i); i++) {
		const char *name = sampler_name(i);
		g_clear_error(&refusal);
		try_plan((struct record_options){ .sampler = name }, pid, &refusal);
		// No setting opens BPF to a user.
		if (refusal && refusal->code == ERROR_DENIED && g_str_equal(name, "bpf"))
			findings_add(findings, "sampler", name, false, refusal->message,
				     geteuid() ? AS_ROOT
					       : "docker run --cap-add BPF --cap-add PERFMON ...");
		else if (refusal && refusal->code == ERROR_DENIED && g_str_equal(name, "timer"))
			findings_add(findings, "sampler", name, false, refusal->message,
				     geteuid() ? AS_ROOT : "docker run --cap-add SYS_PTRACE ...");
		else
			add_verdict(findings, "sampler", name, "can be used", refusal, 2);
	}
	g_clear_error(&refusal);
	try_plan((struct record_options){ .off_cpu = true }, pid, &refusal);
	add_verdict(findings, "waiting-time", NULL, "--off-cpu can be used", refusal, 1);
}

static void examine_event(GPtrArray *findings, const char *topic, const char *name,
			  const char *benefit, int level)
{
	g_autoptr(GError) refusal = NULL;
	g_autoptr(KernelEvent) event = kernel_event_parse(name, &refusal);
	if (event)
		kernel_event_settle(event, EVENT_FOR_COUNTING, &refusal);
	add_verdict(findings, topic, NULL, benefit, refusal, level);
}

static void examine_whole_machine(GPtrArray *findings)
{
	const struct kernel_features *kernel = kernel_features();
	bool is_ok = kernel->has_perf_events &&
		     (kernel_grants_monitoring() ||
		      (kernel->paranoid <= 0 && kernel->paranoid != LONG_MIN));
	g_autofree char *remedy = remedy_for_denial(0);
	findings_add(findings, "whole-machine", NULL, is_ok,
		     is_ok ? "-a and --cgroup can be used"
			   : "-a and --cgroup need perf events with CAP_PERFMON, or with "
			     "kernel.perf_event_paranoid at 0",
		     remedy);
}

static bool shows_kernel_addresses(void)
{
	// The first symbols may be offsets of per-CPU variables, which are shown to all or none.
	char text[4 * KIB] = "";
	AUTO_CLOSE int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	fd_read_at(fd, text, sizeof(text) - 1, 0);
	for (const char *line = text; line; line = strchr(line + 1, '\n'))
		if (g_ascii_strtoull(line, NULL, 16))
			return true;
	return false;
}

static void examine_kernel_names(GPtrArray *findings)
{
	const char *topic = "kernel-names";
	if (shows_kernel_addresses())
		findings_add(findings, topic, NULL, true, "/proc/kallsyms has addresses", NULL);
	else if (kernel_features()->kptr_restrict >= 2)
		findings_add(findings, topic, NULL, false,
			     "kernel.kptr_restrict hides addresses even from CAP_SYSLOG",
			     "sudo sysctl kernel.kptr_restrict=1");
	else if (kernel_grants(CAP_SYSLOG))
		findings_add(findings, topic, NULL, false, "/proc/kallsyms is absent or masked",
			     NULL);
	else
		findings_add(findings, topic, NULL, false,
			     "/proc/kallsyms has no addresses without CAP_SYSLOG",
			     geteuid() ? AS_ROOT : "docker run --cap-add SYSLOG ...");
}

static void examine_containers(GPtrArray *findings)
{
	bool is_ok = kernel_grants(CAP_SYS_PTRACE) &&
		     (kernel_grants(CAP_SYS_ADMIN) || kernel_grants(CAPABILITY_CHECKPOINT_RESTORE));
	findings_add(
		findings, "containers", NULL, is_ok,
		is_ok ? "the files of every visible process can be read, even deleted ones"
		      : "other users' containers and deleted libraries need CAP_SYS_PTRACE, "
			"with CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE",
		geteuid() ? AS_ROOT
			  : "docker run --pid host --cap-add SYS_PTRACE --cap-add SYS_ADMIN ...");
}

void doctor_examine_box(GPtrArray *findings, pid_t pid)
{
	examine_samplers(findings, pid);
	examine_event(findings, "counters", "cycles:u", "hardware counters can be used", 2);
	examine_event(findings, "kernel-time", "cpu-clock:k", "time in the kernel is sampled", 1);
	examine_kernel_names(findings);
	examine_whole_machine(findings);
	examine_containers(findings);
}
