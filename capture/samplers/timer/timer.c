// The supervisor's half of the timer sampler: it starts the tracer and passes its records on.
#include "capture/samplers/timer/timer.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "capture/record/supervisor/outlet.h"
#include "capture/runtimes/python/command.h"
#include "capture/samplers/sampler.h"
#include "capture/samplers/timer/decoder.h"
#include "capture/samplers/timer/tracer.h"
#include "capture/target/clock.h"
#include "capture/target/cpus.h"
#include "capture/target/tasks.h"

#define DEFAULT_FREQUENCY 199
#define WRITE_DELAY (10 * MILLISECOND) // from a record's time until it is in the ring
#define TIMER_BLOCK_SIZE (LIMIT_TIMER_BYTES + 64 * KIB)
#define NR_BLOCKS 32
#define READY_POLL_MS 100

struct timer_sampler {
	struct sampler sampler;
	struct feedback *feedback;
	struct exchange *exchange;
	pid_t tracer;		      // 0 once it has been waited for
	struct timer_decoder decoder; // in the worker
};

static bool is_cpu_time(const struct kernel_event *event)
{
	const struct perf_event_attr *attr = &event->parts[0].attr;
	return kernel_event_is_clock(event) && !attr->exclude_user &&
	       (!attr->exclude_kernel || event->kernel_denied);
}

bool timer_or_kernel_settle(struct kernel_event *event, GError **error)
{
	bool is_ours = CAN_TRACE && is_cpu_time(event);
	return kernel_event_settle(event, EVENT_FOR_SAMPLING, is_ours ? NULL : error) || is_ours;
}

static bool check_options(const struct record_options *options, GError **error)
{
	const struct target_options *target = &options->target;
	const GPtrArray *events = options->events;
	if (!CAN_TRACE)
		return fail(error, ERROR_UNSUPPORTED, "the timer sampler needs x86-64 or arm64");
	if (events && events->len && (events->len > 1 || !is_cpu_time(events->pdata[0])))
		return fail(error, ERROR_USAGE,
			    "the timer sampler has one event: cpu-clock, without :u or :k");
	const char *option = target->all			     ? "-a"
			     : target->cgroup			     ? "--cgroup"
			     : target->unit			     ? "--unit"
			     : target->container		     ? "--container"
			     : target->comm			     ? "--comm"
			     : target->cpus			     ? "a choice of CPUs"
			     : options->off_cpu			     ? "--off-cpu"
			     : options->own_cgroup == OWN_CGROUP_YES ? "--own-cgroup"
								     : NULL;
	if (option)
		return fail(error, ERROR_USAGE,
			    "%s needs perf events, which the timer sampler does not use", option);
	if (access("/proc/self/schedstat", R_OK))
		return fail_errno(error, "the timer sampler cannot read /proc/self/schedstat");
	return true;
}

static bool has_perf_events(GError **error)
{
	g_autoptr(KernelEvent) clock = kernel_event_parse("cpu-clock", NULL);
	return kernel_event_settle(clock, EVENT_FOR_SAMPLING, error);
}

/** perf cannot give Python's frames, which have to be read at the moment of the sample. */
static bool is_better(const struct plan *plan)
{
	const struct record_options *options = plan->options;
	return options->target.command && options->call_graph == CALL_GRAPH_DWARF &&
	       check_options(options, NULL) && command_runs_python(options->target.command) &&
	       timer_may_trace(0, NULL);
}

static bool is_automatic(const struct plan *plan, const GError *refusal)
{
	return is_better(plan) ||
	       (refusal && check_options(plan->options, NULL) && !has_perf_events(NULL));
}

static void plan_rate(struct plan *plan, struct planned_event *planned)
{
	const struct record_options *options = plan->options;
	planned->period = planned->event->period ?: options->period;
	planned->frequency = planned->period ? 0 : options->frequency ?: DEFAULT_FREQUENCY;
	if (planned->frequency > LIMIT_FREQUENCY)
		planned->frequency = LIMIT_FREQUENCY;
	else if (planned->period && planned->period < SECOND / LIMIT_FREQUENCY)
		planned->period = SECOND / LIMIT_FREQUENCY;
	else
		return;
	plan_remark(plan, "the clock was sampled less often than asked: the timer sampler takes at "
			  "most " G_STRINGIFY(LIMIT_FREQUENCY) " samples a second");
}

static struct sampler *plan_timer(struct plan *plan, GError **error)
{
	const struct record_options *options = plan->options;
	g_autoptr(GError) denial = NULL;
	if (!check_options(options, error))
		return NULL;
	if (!options->sampler && options->target.nr_pids && !has_perf_events(&denial)) {
		fail(error, denial->code,
		     "%s. Or give --sampler timer, which needs no perf events but stops the "
		     "process's threads for a moment at each sample",
		     denial->message);
		return NULL;
	}
	struct planned_event planned = { 0 };
	if (options->events && options->events->len) {
		planned.event = options->events->pdata[0];
	} else {
		planned.event = kernel_event_parse("cpu-clock", NULL);
		g_ptr_array_add(plan->own_events, planned.event);
	}
	g_free(planned.event->config);
	planned.event->config = g_strdup("timer");
	planned.event->kernel_denied = false;
	plan_rate(plan, &planned);
	g_array_append_val(plan->events, planned);
	struct timer_sampler *timer = g_new0(struct timer_sampler, 1);
	return &timer->sampler;
}

static GArray *list_processes(const struct target_options *target, pid_t command, GError **error)
{
	if (command)
		return g_array_append_vals(g_array_new(false, false, sizeof(pid_t)), &command, 1);
	g_autoptr(GArray) named = tasks_find_processes(target->pids, target->nr_pids, error);
	return named ? tasks_list_family((const pid_t *)named->data, named->len) : NULL;
}

/** Returns whether the tracer has gone. */
static bool reap_tracer(struct timer_sampler *timer, int flags)
{
	int status = 0;
	if (timer->tracer && TEMP_FAILURE_RETRY(waitpid(timer->tracer, &status, flags)))
		timer->tracer = 0;
	if (status)
		feedback_note(timer->feedback, "opar-timer died, so sampling ended early");
	return !timer->tracer;
}

static bool start_tracer(struct timer_sampler *timer, pid_t command, GError **error)
{
	const struct plan *plan = timer->sampler.plan;
	const struct record_options *options = plan->options;
	const struct planned_event *planned = plan_event(plan, 0);
	struct exchange *exchange = timer->exchange;
	struct tracer_setup setup = {
		exchange,
		timer->sampler.processes,
		.awaits_exec = command,
		.has_heap = options->heap_period,
		.period = planned->period ? MIN(planned->period, 3600 * SECOND)
					  : SECOND / planned->frequency,
		.stack_size = options->call_graph == CALL_GRAPH_NONE
				      ? 0
				      : MIN(options->stack_size ?: UINT32_MAX, LIMIT_TIMER_STACK),
		.supervisor = getpid(),
	};
	pid_t tracer = fork();
	if (tracer < 0)
		return fail_errno(error, "cannot start the timer sampler");
	if (!tracer)
		tracer_run(&setup);
	timer->tracer = tracer;
	while (!exchange->is_ready && !reap_tracer(timer, WNOHANG))
		poll(&(struct pollfd){ exchange->bell, POLLIN }, 1, READY_POLL_MS);
	return exchange->is_ready ||
	       fail(error, ERROR_DENIED, "%s",
		    *exchange->error ? exchange->error : "the timer sampler died as it started");
}

static bool open_timer(struct sampler *sampler, pid_t command, struct feedback *feedback,
		       GError **error)
{
	struct timer_sampler *timer = (struct timer_sampler *)sampler;
	const struct record_options *options = sampler->plan->options;
	timer->feedback = feedback;
	if (!(sampler->cpus = cpus_select(NULL, error)) ||
	    !(sampler->processes = list_processes(&options->target, command, error)) ||
	    !(timer->exchange = exchange_new(error)))
		return false;
	sampler->descriptors = g_array_new(false, false, sizeof(int));
	g_array_append_val(sampler->descriptors, timer->exchange->bell);
	sampler->block_size = TIMER_BLOCK_SIZE;
	sampler->nr_blocks = NR_BLOCKS;
	sampler->is_per_task = true;
	sampler->next_drain = INT64_MAX;
	g_autoptr(GError) denial = NULL;
	if (!start_tracer(timer, command, error)) {
		if (!options->sampler && !has_perf_events(&denial))
			g_prefix_error(error, "%s. And ", denial->message);
		return false;
	}
	if (!options->sampler)
		feedback_note(
			feedback,
			"%s, so the timer sampler is used: it shows no kernel frames, and the "
			"command cannot use ptrace",
			has_perf_events(NULL) ? "--sampler perf would not show Python's functions"
					      : "perf events are denied here");
	return true;
}

static void start(const struct sampler *sampler)
{
	((const struct timer_sampler *)sampler)->exchange->should_sample = true;
}

/** Returns false if a task event has to wait for room. */
static bool pass_on(struct timer_sampler *timer, const struct timer_record *record)
{
	struct outlet *outlet = timer->sampler.outlet;
	if (record->kind == TASK_NOTHING) {
		feedback_note(timer->feedback, "%s", record->bytes);
		return true;
	}
	bool is_sample = record->kind == TASK_SAMPLE, keeps_bytes = record->nr_bytes;
	size_t size = timer_record_size(record->nr_bytes);
	struct timer_record *room =
		is_sample ? outlet_room_for_sample(outlet, record->pid, size, &keeps_bytes)
			  : outlet_room(outlet, size, 0);
	if (!room)
		return is_sample;
	uint32_t nr_bytes = keeps_bytes ? record->nr_bytes : 0;
	memcpy(room, record, timer_record_size(nr_bytes));
	room->nr_bytes = nr_bytes;
	outlet->next.size += timer_record_size(nr_bytes);
	if (!is_sample) {
		struct task_event event = timer_record_event(record);
		pinner_examine(outlet->pinner, &event);
		pinner_commit(outlet->pinner);
	}
	return true;
}

static bool drain(struct sampler *sampler)
{
	struct timer_sampler *timer = (struct timer_sampler *)sampler;
	struct exchange *exchange = timer->exchange;
	struct outlet *outlet = sampler->outlet;
	int64_t now = clock_now();
	eventfd_read(exchange->bell, &(eventfd_t){ 0 });
	outlet_begin_pass(outlet, now);
	if (atomic_exchange(&exchange->has_lost_track, false))
		outlet_lose_track(outlet, outlet->next.time);
	for (const struct timer_record *record; (record = exchange_peek(exchange));) {
		if (!pass_on(timer, record))
			return false;
		exchange_consume(exchange);
	}
	outlet->next.nr_dropped += atomic_exchange(&exchange->nr_lost, 0);
	outlet->next.time = now - WRITE_DELAY;
	return true;
}

static bool has_ended(struct sampler *sampler)
{
	struct timer_sampler *timer = (struct timer_sampler *)sampler;
	return timer->exchange->has_ended || reap_tracer(timer, WNOHANG);
}

static void count(const struct sampler *sampler, struct sampler_counts *counts)
{
	counts->traced = ((const struct timer_sampler *)sampler)->exchange->traced_time;
}

static void stop(struct sampler *sampler)
{
	struct timer_sampler *timer = (struct timer_sampler *)sampler;
	if (timer->tracer)
		kill(timer->tracer, SIGTERM);
	reap_tracer(timer, 0);
}

static uint64_t count_lost(const struct sampler *sampler)
{
	return 0; // each drain has told its own
}

static void close_timer(struct sampler *sampler, uint64_t nr_samples)
{
	struct timer_sampler *timer = (struct timer_sampler *)sampler;
	stop(sampler);
	g_clear_pointer(&timer->exchange, exchange_free);
	g_clear_pointer(&sampler->cpus, g_array_unref);
	g_clear_pointer(&sampler->processes, g_array_unref);
	g_clear_pointer(&sampler->descriptors, g_array_unref);
	g_free(timer);
}

static void disown(struct sampler *sampler)
{
	struct timer_sampler *timer = (struct timer_sampler *)sampler;
	g_clear_pointer(&timer->exchange, exchange_free);
	timer_decoder_init(&timer->decoder, sampler->plan->options->call_graph);
}

static void unpack(struct sampler *sampler, GBytes *block, struct converter *converter)
{
	timer_decoder_add_records(&((struct timer_sampler *)sampler)->decoder, block, converter);
}

const struct sampler_type timer_sampler_type = {
	.name = "timer",
	.is_automatic = is_automatic,
	.is_better = is_better,
	.plan = plan_timer,
	.may_attach = timer_may_trace,
	.open = open_timer,
	.start = start,
	.drain = drain,
	.has_ended = has_ended,
	.count = count,
	.stop = stop,
	.count_lost = count_lost,
	.close = close_timer,
	.disown = disown,
	.unpack = unpack,
};
