#include "capture/samplers/perf/attrs.h"

#include <math.h>
#include <time.h>

#include "archive/model/waiting.h"
#include "base/error.h"
#include "base/os/compat.h"
#include "capture/kernel/features.h"
#include "capture/target/clock.h"
#include "capture/target/lookout.h"
#include "capture/target/tasks.h"

#define DEFAULT_FREQUENCY 999
#define DEFAULT_SYSTEM_FREQUENCY 99
#define THINNED_PERIOD 61	 // switches; a prime, to be out of step with loops
#define LEAST_CLOCK_PERIOD 10000 // nanoseconds
#define DETUNING 0.0618034	 // Hz; from the golden ratio, which spreads samples most evenly

static uint32_t default_frequency(const struct record_options *options)
{
	uint32_t wanted = options->target.all ? DEFAULT_SYSTEM_FREQUENCY : DEFAULT_FREQUENCY;
	return MIN(kernel_features()->max_sample_rate, wanted);
}

/** The kernel would keep to its limits without a word, and give each sample the weight asked for.
 */
static void limit_clock_rate(struct plan *plan, struct perf_event_attr *attr)
{
	uint64_t most = kernel_features()->max_sample_rate;
	uint64_t least_period = MAX(LEAST_CLOCK_PERIOD, SECOND / most);
	if (attr->freq && attr->sample_freq > SECOND / LEAST_CLOCK_PERIOD &&
	    attr->sample_freq <= most)
		attr->sample_freq = SECOND / LEAST_CLOCK_PERIOD;
	else if (!attr->freq && attr->sample_period < least_period)
		attr->sample_period = least_period;
	else
		return;
	plan_remark(plan,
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

void attrs_detune_clock(struct perf_event_attr *attr)
{
	if (!attr->freq || attr->sample_freq > kernel_features()->max_sample_rate)
		return;
	attr->sample_period =
		(uint64_t)ceil((double)SECOND / ((double)attr->sample_freq - DETUNING));
	attr->freq = 0;
}

static void set_call_graph(struct perf_event_attr *attr, const struct plan *plan)
{
	attr->sample_type |= PERF_SAMPLE_IP;
	if (plan->options->call_graph == CALL_GRAPH_NONE)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = kernel_features()->max_stack; // so that cut chains can be told
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (!plan->stack_size)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = architecture_register_mask(plan->architecture);
	attr->sample_stack_user = plan->stack_size;
}

static struct perf_event_attr *add_event(GArray *attrs, const struct plan *plan,
					 struct kernel_event *event)
{
	g_array_append_vals(attrs, &(struct event_attr){ event, event->parts[0].attr }, 1);
	struct perf_event_attr *attr = &attrs_at(attrs, attrs->len - 1)->attr;
	attr->sample_type = COMMON_SAMPLE_TYPE;
	attr->sample_id_all = attr->use_clockid = attr->disabled = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->read_format = attrs_at(attrs, TRACKER)->attr.read_format;
	attr->enable_on_exec = plan->options->target.command != NULL;
	return attr;
}

/** Returns the plan's own event for @text, settled. */
static struct kernel_event *settle_own(struct plan *plan, const char *text, GError **error)
{
	struct kernel_event *event =
		text ? kernel_event_parse(text, error) : kernel_event_default();
	if (!event)
		return NULL;
	g_ptr_array_add(plan->own_events, event);
	return kernel_event_settle(event, EVENT_FOR_SAMPLING, error) ? event : NULL;
}

static void add_tracker(GArray *attrs, struct plan *plan)
{
	struct kernel_event *event = kernel_event_new_tracker();
	g_ptr_array_add(plan->own_events, event);
	struct perf_event_attr *attr = add_event(attrs, plan, event);
	attr->sample_period = 1;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
	attr->ksymbol = kernel_features()->has_safe_ksymbols;	// else kallsyms is read again
	attr->build_id = kernel_features()->has_safe_build_ids; // else inodes verify the files
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			    (kernel_features()->counts_lost ? PERF_FORMAT_LOST : 0);
	attr->disabled = attr->enable_on_exec;
}

static void add_sampled(GArray *attrs, struct plan *plan, struct kernel_event *event)
{
	struct perf_event_attr *attr = add_event(attrs, plan, event);
	set_rate(plan, attr, event);
	set_call_graph(attr, plan);
	if (event->kernel_denied)
		plan_remark(plan, "time in the kernel was not sampled: that needs root, "
				  "CAP_PERFMON or kernel.perf_event_paranoid below 2");
}

static struct event_attr *add_wait_event(GArray *attrs, struct plan *plan, const char *text,
					 enum wait_role role, GError **error)
{
	struct kernel_event *event = settle_own(plan, text, error);
	if (!event) {
		g_prefix_error(error, "cannot record with %s: ",
			       role == WAIT_ROLE_WAKING ? "--wakers" : "--off-cpu");
		return NULL;
	}
	add_event(attrs, plan, event)->sample_period = 1;
	attrs_at(attrs, attrs->len - 1)->wait_role = role;
	return attrs_at(attrs, attrs->len - 1);
}

static bool add_wakers(GArray *attrs, struct plan *plan, GError **error)
{
	if (!task_ids_are_global())
		return fail(error, ERROR_UNSUPPORTED,
			    "in a PID namespace --wakers needs BPF to time the waits, since "
			    "tracepoints name threads by the host's IDs; use the sampler bpf, or "
			    "run opar on the host");
	struct event_attr *waking =
		add_wait_event(attrs, plan, "sched:sched_waking", WAIT_ROLE_WAKING, error);
	if (!waking)
		return false;
	set_call_graph(&waking->attr, plan);
	// Without its kernel frames, an interrupt would pass for the thread that it interrupted.
	waking->attr.sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_CALLCHAIN;
	waking->woken_tid_offset = kernel_event_field_offset(waking->event, "pid");
	return waking->woken_tid_offset ||
	       fail(error, ERROR_UNSUPPORTED,
		    "cannot record with --wakers: sched_waking has no field 'pid'");
}

static bool add_waits(GArray *attrs, struct plan *plan, GError **error)
{
	struct event_attr *leaving =
		add_wait_event(attrs, plan, "context-switches", WAIT_ROLE_LEAVING, error);
	if (!leaving || plan->has_whole_waits)
		return leaving;
	set_call_graph(&leaving->attr, plan);
	struct event_attr thinned = *leaving;
	struct kernel_event *switches = kernel_event_new_tracker();
	g_ptr_array_add(plan->own_events, switches);
	struct perf_event_attr *attr = add_event(attrs, plan, switches);
	attr->sample_period = attr->context_switch = 1;
	attrs_at(attrs, attrs->len - 1)->wait_role = WAIT_ROLE_SWITCHES;
	if (plan->options->wakers && !add_wakers(attrs, plan, error))
		return false;
	thinned.wait_role = WAIT_ROLE_THINNED;
	thinned.attr.sample_period = THINNED_PERIOD;
	g_array_append_val(attrs, thinned);
	return true;
}

static bool add_default(GArray *attrs, struct plan *plan, GError **error)
{
	struct kernel_event *event = settle_own(plan, NULL, error);
	if (!event)
		return false;
	add_sampled(attrs, plan, event);
	if (!plan->options->off_cpu || kernel_event_is_clock(event))
		return true;
	// Wall time needs the running time, which cycles do not tell.
	if ((event = settle_own(plan, "cpu-clock", error)))
		add_sampled(attrs, plan, event);
	return event;
}

static void plan_waits(struct plan *plan, const struct event_attr *leaving)
{
	static const char *const names[] = { EVENT_BLOCKED, EVENT_RUNNABLE, EVENT_WAKERS };
	plan->nr_wait_events = G_N_ELEMENTS(names) - !plan->options->wakers;
	for (unsigned i = 0; i < plan->nr_wait_events; i++)
		g_array_append_vals(plan->events,
				    &(struct planned_event){ leaving->event, names[i] }, 1);
}

static bool add_all(GArray *attrs, struct plan *plan, GError **error)
{
	const GPtrArray *events = plan->options->events;
	add_tracker(attrs, plan);
	for (unsigned i = 0; events && i < events->len; i++) {
		if (!kernel_event_settle(events->pdata[i], EVENT_FOR_SAMPLING, error))
			return false;
		add_sampled(attrs, plan, events->pdata[i]);
	}
	return (attrs->len > 1 || add_default(attrs, plan, error)) &&
	       (!plan->options->off_cpu || add_waits(attrs, plan, error));
}

GArray *attrs_plan(struct plan *plan, GError **error)
{
	g_autoptr(GArray) attrs = g_array_new(false, false, sizeof(struct event_attr));
	if (!add_all(attrs, plan, error))
		return NULL;
	for (unsigned i = TRACKER + 1; i < attrs->len; i++) {
		if (attrs_at(attrs, i)->wait_role) {
			plan_waits(plan, attrs_at(attrs, i));
			break;
		}
		const struct perf_event_attr *attr = &attrs_at(attrs, i)->attr;
		struct planned_event planned = {
			.event = attrs_at(attrs, i)->event,
			.frequency = attr->freq ? attr->sample_freq : 0,
			.period = attr->freq ? 0 : attr->sample_period,
			.flags = (attr->precise_ip >= 2 ? SERIES_EXACT : 0) |
				 (attr->exclude_kernel ? SERIES_NO_KERNEL : 0) |
				 (attr->exclude_user ? SERIES_NO_USER : 0),
		};
		g_array_append_val(plan->events, planned);
	}
	return g_steal_pointer(&attrs);
}
