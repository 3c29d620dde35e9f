#include "capture/record/plan.h"

#include <unistd.h>

#include "archive/store/layout.h"
#include "base/error.h"
#include "base/os/path.h"
#include "capture/kernel/features.h"
#include "capture/target/clock.h"

#define DEFAULT_PIECE_TIME (600 * SECOND)

void plan_remark(struct plan *plan, const char *text)
{
	if (!g_ptr_array_find(plan->remarks, text, NULL))
		g_ptr_array_add(plan->remarks, (char *)text);
}

int64_t options_piece_time(const struct record_options *options)
{
	// Only whole pieces expire.
	int64_t share = options->max_age ? options->max_age / 4 : INT64_MAX;
	return options->rotate_time ?: CLAMP(share, SECOND, DEFAULT_PIECE_TIME);
}

static bool check_store_options(const struct record_options *options, GError **error)
{
	if (!options->is_store)
		return !options->max_age || fail(error, ERROR_USAGE, "--max-age needs --store");
	if (path_is_standard_output(options->output))
		return fail(error, ERROR_USAGE, "--store needs a folder, not standard output");
	if (options->keep)
		return fail(error, ERROR_USAGE,
			    "a store is bounded by --max-size and --max-age, not by --keep");
	return options->rotate_time <= LIMIT_PIECE_SECONDS * SECOND ||
	       fail(error, ERROR_USAGE, "with --store, --rotate must be at most a day");
}

static bool check_options(const struct record_options *options, GError **error)
{
	const struct target_options *target = &options->target;
	int nr_services = !!target->unit + !!target->container + !!target->comm;
	if (!!target->command + !!target->nr_pids + !!target->cgroup + nr_services + target->all !=
	    1)
		return fail(error, ERROR_USAGE,
			    "give one target: -- COMMAND, -p PID, -a, --cgroup PATH, --unit NAME, "
			    "--container ID or --comm NAME%s",
			    target->command ? "; to record for a time, give -d TIME" : "");
	if (options->own_cgroup == OWN_CGROUP_YES && !target->command && !target->nr_pids)
		return fail(error, ERROR_USAGE, "--own-cgroup needs a command or -p");
	if (options->frequency && options->period)
		return fail(error, ERROR_USAGE, "give a frequency or a period, not both");
	if (!check_store_options(options, error))
		return false;
	if (options->keep && !options_rotate(options))
		return fail(error, ERROR_USAGE, "--keep needs --rotate");
	if (options_rotate(options) && path_is_standard_output(options->output))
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
	plan->architecture = architecture_find(kernel_features()->system.machine, false);
	if (options->call_graph == CALL_GRAPH_DWARF && plan->architecture) {
		uint32_t size = options->stack_size ? options->stack_size : DEFAULT_STACK_SIZE;
		plan->stack_size = MIN((size + 7) & ~7U, LIMIT_STACK_SIZE);
	} else if (options->call_graph == CALL_GRAPH_DWARF) {
		plan_remark(plan, "stacks follow frame pointers on this architecture");
	}
	return true;
}

void plan_clear(struct plan *plan)
{
	g_clear_pointer(&plan->events, g_array_unref);
	g_clear_pointer(&plan->remarks, g_ptr_array_unref);
	g_clear_pointer(&plan->own_events, g_ptr_array_unref);
}
