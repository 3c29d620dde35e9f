#include "capture/record/plan.h"

#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "capture/convert/perf/max_stack.h"
#include "capture/target/clock.h"

#define DEFAULT_FREQUENCY 999
#define DEFAULT_SYSTEM_FREQUENCY 99
#define LEAST_CLOCK_PERIOD 10000 // nanoseconds

/** The kernel lowers its limit by itself when interrupts take long. */
static uint64_t highest_frequency(void)
{
	g_autofree char *text = NULL;
	if (!g_file_get_contents("/proc/sys/kernel/perf_event_max_sample_rate", &text, NULL, NULL))
		return UINT32_MAX;
	uint64_t most = g_ascii_strtoull(text, NULL, 10);
	return MAX(most, 1);
}

static uint32_t default_frequency(const struct record_options *options)
{
	uint32_t wanted = options->target.all ? DEFAULT_SYSTEM_FREQUENCY : DEFAULT_FREQUENCY;
	uint64_t most = highest_frequency();
	return MIN(most, wanted);
}

static void add_remark(struct plan *plan, const char *text)
{
	if (!g_ptr_array_find(plan->remarks, text, NULL))
		g_ptr_array_add(plan->remarks, (char *)text);
}

/** The kernel would keep to its limits without a word, and give each sample the weight asked for.
 */
static void limit_clock_rate(struct plan *plan, struct perf_event_attr *attr)
{
	uint64_t most = highest_frequency();
	uint64_t least_period = MAX(LEAST_CLOCK_PERIOD, SECOND / most);
	if (attr->freq && attr->sample_freq > SECOND / LEAST_CLOCK_PERIOD &&
	    attr->sample_freq <= most)
		attr->sample_freq = SECOND / LEAST_CLOCK_PERIOD;
	else if (!attr->freq && attr->sample_period < least_period)
		attr->sample_period = least_period;
	else
		return;
	add_remark(plan,
		   "the clock was sampled less often than asked: the kernel allows once in 10 "
		   "microseconds, within kernel.perf_event_max_sample_rate");
}

/** Each hit of these counts for so many nanoseconds, and would overflow a period many times over.
 */
static bool carries_time(const struct kernel_event *event)
{
	return event->tracepoint && g_str_has_prefix(event->tracepoint, "sched:sched_stat_");
}

static void set_rate(struct plan *plan, struct perf_event_attr *attr, struct kernel_event *event)
{
	const struct record_options *options = plan->options;
	if (carries_time(event)) {
		attr->sample_period = 1;
		g_free(event->unit);
		event->unit = g_strdup("nanoseconds");
	} else if (event->period || options->period) {
		attr->sample_period = event->period ? event->period : options->period;
	} else if (event->by_period && !options->frequency) {
		attr->sample_period = 1;
	} else {
		attr->freq = 1;
		attr->sample_freq =
			options->frequency ? options->frequency : default_frequency(options);
	}
	// With a fixed period this makes a software event give one sample a hit, with its count.
	if (attr->freq || (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (kernel_event_is_clock(event))
		limit_clock_rate(plan, attr);
}

static void set_call_graph(struct perf_event_attr *attr, const struct plan *plan)
{
	attr->sample_type |= PERF_SAMPLE_IP;
	if (plan->options->call_graph == CALL_GRAPH_NONE)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = max_stack_of_this_kernel(); // so that cut chains can be told
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (!plan->stack_size)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = architecture_register_mask(plan->architecture);
	attr->sample_stack_user = plan->stack_size;
}

static struct perf_event_attr *add_event(struct plan *plan, struct kernel_event *event,
					 enum event_role role)
{
	const struct target_options *target = &plan->options->target;
	struct planned_event planned = { event, role, event->parts[0].attr };
	planned.attr.sample_type = COMMON_SAMPLE_TYPE;
	planned.attr.sample_id_all = 1;
	planned.attr.use_clockid = 1;
	planned.attr.clockid = CLOCK_MONOTONIC;
	planned.attr.disabled = 1;
	if (plan->events->len)
		planned.attr.read_format = plan_event(plan, TRACKER)->attr.read_format;
	planned.attr.inherit = target->command || target->nr_pids;
	planned.attr.enable_on_exec = target->command != NULL;
	g_array_append_val(plan->events, planned);
	return &plan_event(plan, plan->events->len - 1)->attr;
}

/** Returns the plan's own event for @text, settled. */
static struct kernel_event *settle_own(struct plan *plan, const char *text, enum event_use use,
				       GError **error)
{
	struct kernel_event *event =
		text ? kernel_event_parse(text, error) : kernel_event_default();
	if (!event)
		return NULL;
	g_ptr_array_add(plan->own_events, event);
	return kernel_event_settle(event, use, error) ? event : NULL;
}

static bool is_accepted(const struct kernel_event *event, const struct perf_event_attr *attr)
{
	AUTO_CLOSE int fd = kernel_event_open(event, attr, 0, -1, 0, NULL);
	return fd >= 0;
}

/**
 * Unless patched, Linux 5.12 to 7.2 leave the flag that says "build ID" set in the record that the
 * next event gets, which misleads a perf that runs beside us. Without build IDs, files are verified
 * by their inodes.
 */
static bool has_harmless_build_ids(void)
{
	struct utsname system;
	return !uname(&system) && strverscmp(system.release, "7.3") >= 0;
}

static void add_tracker(struct plan *plan)
{
	struct kernel_event *event = kernel_event_new_tracker();
	g_ptr_array_add(plan->own_events, event);
	struct perf_event_attr *attr = add_event(plan, event, EVENT_SAMPLED);
	attr->sample_period = 1;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
	attr->ksymbol = 1;
	attr->build_id = has_harmless_build_ids();
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			    PERF_FORMAT_LOST; // since 6.0
	if (!is_accepted(event, attr))
		attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
	attr->disabled = attr->enable_on_exec;
}

static void add_sampled(struct plan *plan, struct kernel_event *event)
{
	struct perf_event_attr *attr = add_event(plan, event, EVENT_SAMPLED);
	set_rate(plan, attr, event);
	set_call_graph(attr, plan);
	if (event->kernel_denied)
		add_remark(plan, "time in the kernel was not sampled: that needs root, "
				 "CAP_PERFMON or kernel.perf_event_paranoid below 2");
}

static bool add_off_cpu(struct plan *plan, GError **error)
{
	struct kernel_event *event =
		settle_own(plan, "context-switches", EVENT_FOR_SAMPLING, error);
	if (!event) {
		g_prefix_error(error, "cannot record with --off-cpu: ");
		return false;
	}
	struct perf_event_attr *attr = add_event(plan, event, EVENT_OFF_CPU);
	attr->sample_period = 1;
	attr->context_switch = 1;
	set_call_graph(attr, plan);
	return true;
}

static bool check_options(const struct record_options *options, GError **error)
{
	const struct target_options *target = &options->target;
	if (!!target->command + !!target->nr_pids + !!target->cgroup + target->all != 1)
		return fail(error, ERROR_USAGE,
			    "give one target: -- COMMAND, -p PID, -a or --cgroup PATH");
	if (options->own_cgroup == OWN_CGROUP_YES && !target->command && !target->nr_pids)
		return fail(error, ERROR_USAGE, "--own-cgroup needs a command or -p");
	if (options->frequency && options->period)
		return fail(error, ERROR_USAGE, "give a frequency or a period, not both");
	if (options->keep && !options_rotate(options))
		return fail(error, ERROR_USAGE, "--keep needs --rotate");
	if (options_rotate(options) && g_str_equal(options->output, "-"))
		return fail(error, ERROR_USAGE, "--rotate needs files, not standard output");
	if (options->stack_size && options->call_graph != CALL_GRAPH_DWARF)
		return fail(error, ERROR_USAGE, "--stack-size needs --call-graph dwarf");
	if (options->sources && options->ids_only)
		return fail(error, ERROR_USAGE,
			    "--sources needs the files that --objects=ids omits");
	if (options->vmlinux && access(options->vmlinux, R_OK))
		return fail_errno(error, "cannot read %s", options->vmlinux);
	return true;
}

bool plan_init(struct plan *plan, const struct record_options *options, GError **error)
{
	*plan = (struct plan){ .options = options,
			       .events = g_array_new(false, false, sizeof(struct planned_event)),
			       .remarks = g_ptr_array_new(),
			       .own_events = kernel_event_list_new() };
	if (!check_options(options, error))
		return false;
	struct utsname system;
	uname(&system);
	plan->architecture = architecture_find(system.machine, false);
	if (options->call_graph == CALL_GRAPH_DWARF && plan->architecture) {
		uint32_t size = options->stack_size ? options->stack_size : DEFAULT_STACK_SIZE;
		plan->stack_size = MIN((size + 7) & ~7U, LIMIT_STACK_SIZE);
	} else if (options->call_graph == CALL_GRAPH_DWARF) {
		add_remark(plan, "stacks follow frame pointers on this architecture");
	}

	add_tracker(plan);
	for (unsigned i = 0; options->events && i < options->events->len; i++) {
		if (!kernel_event_settle(options->events->pdata[i], EVENT_FOR_SAMPLING, error))
			return false;
		add_sampled(plan, options->events->pdata[i]);
	}
	if (plan->events->len == 1) {
		struct kernel_event *event = settle_own(plan, NULL, EVENT_FOR_SAMPLING, error);
		if (!event)
			return false;
		add_sampled(plan, event);
	}
	return !options->off_cpu || add_off_cpu(plan, error);
}

void plan_clear(struct plan *plan)
{
	g_clear_pointer(&plan->events, g_array_unref);
	g_clear_pointer(&plan->remarks, g_ptr_array_unref);
	g_clear_pointer(&plan->own_events, g_ptr_array_unref);
}

struct perf_event_attr plan_part_attr(const struct planned_event *planned,
				      const struct event_part *part)
{
	struct perf_event_attr attr = planned->attr;
	attr.type = part->attr.type;
	attr.config = part->attr.config;
	attr.config1 = part->attr.config1;
	attr.config2 = part->attr.config2;
	attr.precise_ip = part->attr.precise_ip;
	return attr;
}
