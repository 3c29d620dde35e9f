#include "capture/live/plan.h"

#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

#define DEFAULT_FREQUENCY 999
#define DEFAULT_SYSTEM_FREQUENCY 99

static uint32_t default_frequency(const struct record_options *options)
{
	uint32_t wanted = options->target.all ? DEFAULT_SYSTEM_FREQUENCY : DEFAULT_FREQUENCY;
	// The kernel lowers its limit by itself when interrupts take long.
	g_autofree char *text = NULL;
	if (!g_file_get_contents("/proc/sys/kernel/perf_event_max_sample_rate", &text, NULL, NULL))
		return wanted;
	uint64_t most = g_ascii_strtoull(text, NULL, 10);
	return CLAMP(most, 1, wanted);
}

static void set_rate(struct perf_event_attr *attr, const struct event *event,
		     const struct record_options *options)
{
	if (event->period || options->period) {
		attr->sample_period = event->period ? event->period : options->period;
	} else if (event->by_period && !options->frequency) {
		attr->sample_period = 1;
	} else {
		attr->freq = 1;
		attr->sample_freq =
			options->frequency ? options->frequency : default_frequency(options);
		// Not with a fixed period, where it makes software events sample every occurrence.
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	}
}

static void set_call_graph(struct perf_event_attr *attr, const struct plan *plan)
{
	attr->sample_type |= PERF_SAMPLE_IP;
	if (plan->options->call_graph == CALL_GRAPH_NONE)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (!plan->stack_size)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = architecture_register_mask(plan->architecture);
	attr->sample_stack_user = plan->stack_size;
}

static struct perf_event_attr *add_event(struct plan *plan, struct event *event,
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
static struct event *settle_own(struct plan *plan, const char *text, enum event_use use,
				GError **error)
{
	struct event *event = text ? event_parse(text, error) : event_default();
	if (!event)
		return NULL;
	g_ptr_array_add(plan->own_events, event);
	return event_settle(event, use, error) ? event : NULL;
}

static bool is_accepted(const struct event *event, const struct perf_event_attr *attr)
{
	AUTO_CLOSE int fd = event_open(event, attr, 0, -1, 0, NULL);
	return fd >= 0;
}

static void add_tracker(struct plan *plan)
{
	struct event *event = g_new0(struct event, 1);
	*event = (struct event){ .name = g_strdup("tracking of processes"),
				 .parts = g_new0(struct event_part, 1),
				 .nr_parts = 1 };
	event->parts[0].attr = (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
							 .type = PERF_TYPE_SOFTWARE,
							 .config = PERF_COUNT_SW_DUMMY,
							 .exclude_kernel = 1,
							 .exclude_hv = 1 };
	g_ptr_array_add(plan->own_events, event);
	struct perf_event_attr *attr = add_event(plan, event, EVENT_SAMPLED);
	attr->sample_period = 1;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
	attr->ksymbol = attr->build_id = 1;
	// Before Linux 5.12 records have no build IDs, and files are verified by their inodes.
	attr->build_id = is_accepted(event, attr);
	attr->read_format = PERF_FORMAT_LOST; // since 6.0
	if (!is_accepted(event, attr))
		attr->read_format = 0;
	attr->disabled = attr->enable_on_exec;
}

static void add_sampled(struct plan *plan, struct event *event)
{
	struct perf_event_attr *attr = add_event(plan, event, EVENT_SAMPLED);
	set_rate(attr, event, plan->options);
	set_call_graph(attr, plan);
	static const char denied[] = "time in the kernel was not sampled: that needs root, "
				     "CAP_PERFMON or kernel.perf_event_paranoid below 2";
	if (event->kernel_denied && !g_ptr_array_find(plan->remarks, denied, NULL))
		g_ptr_array_add(plan->remarks, (char *)denied);
}

static bool add_off_cpu(struct plan *plan, GError **error)
{
	struct event *event = settle_own(plan, "context-switches", EVENT_FOR_SAMPLING, error);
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
			       .own_events = event_list_new() };
	if (!check_options(options, error))
		return false;
	struct utsname system;
	uname(&system);
	plan->architecture = architecture_find(system.machine, false);
	if (options->call_graph == CALL_GRAPH_DWARF && plan->architecture) {
		uint32_t size = options->stack_size ? options->stack_size : DEFAULT_STACK_SIZE;
		plan->stack_size = MIN((size + 7) & ~7U, LIMIT_STACK_SIZE);
	} else if (options->call_graph == CALL_GRAPH_DWARF) {
		g_ptr_array_add(plan->remarks,
				(char *)"stacks follow frame pointers on this architecture");
	}

	add_tracker(plan);
	for (unsigned i = 0; options->events && i < options->events->len; i++) {
		if (!event_settle(options->events->pdata[i], EVENT_FOR_SAMPLING, error))
			return false;
		add_sampled(plan, options->events->pdata[i]);
	}
	if (plan->events->len == 1) {
		struct event *event = settle_own(plan, NULL, EVENT_FOR_SAMPLING, error);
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
