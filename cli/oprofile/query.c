#include "cli/oprofile/query.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/events/measure.h"
#include "analyze/quality/quality.h"
#include "archive/container/bundle.h"
#include "archive/container/reader.h"
#include "archive/store/reader.h"
#include "base/error.h"
#include "base/os/thread.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "formats/in/oprofile/tree.h"

#define LOCAL_SESSION_DIR "oprofile_data"
#define SYSTEM_SESSION_DIR "/var/lib/oprofile"
#define MOST_LISTED 12

static const struct analysis_options whole_profile = { .show_interpreter = true };

GPtrArray *query_sessions(const struct op_spec *spec, GError **error)
{
	const GPtrArray *given = spec->values[TAG_SESSION];
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	if (!given && !op_spec_lists(spec, TAG_SESSION_EXCLUDE, "current"))
		g_ptr_array_add(names, NULL);
	for (unsigned i = 0; given && i < given->len; i++)
		if (!op_spec_lists(spec, TAG_SESSION_EXCLUDE, given->pdata[i]) &&
		    !g_ptr_array_find_with_equal_func(names, given->pdata[i], g_str_equal, NULL))
			g_ptr_array_add(names, given->pdata[i]);
	if (names->len)
		return g_steal_pointer(&names);
	return fail_null(error, ERROR_USAGE, "session-exclude: leaves no session");
}

static bool holds_archives(const struct input *input)
{
	g_auto(Bundle) bundle = { 0 };
	return bundle_read(&bundle, input, NULL) && bundle.archives->len;
}

static bool is_for_sessions(const struct input *input)
{
	if (container_recognize(input) || store_recognize(input))
		return false;
	return input->is_folder || (tree_is_tarball(input) &&
				    (import_oprofile.recognize(input) || !holds_archives(input)));
}

static bool load_place(struct profile *profile, const char *path,
		       const struct session_options *options, struct feedback *feedback,
		       GError **error)
{
	g_autoptr(Input) input = input_open(path, error);
	if (!input)
		return false;
	if (is_for_sessions(input))
		return session_load(profile, input, options, feedback, error);
	if (options->name && strcmp(options->name, "current") != 0)
		return fail(error, ERROR_NOT_FOUND, "%s is one profile, and has no session '%s'",
			    path, options->name);
	if (options->files)
		g_array_append_vals(options->files, &(struct session_file){ g_strdup(path) }, 1);
	return import_input(profile, input, &options->import, NULL, feedback, error);
}

bool query_load(const struct query *query, const struct op_spec *spec, const char *name,
		struct profile *profile, GArray *files, GError **error)
{
	const char *archive = op_spec_value(spec, TAG_ARCHIVE);
	bool is_path = name && (*name == '/' || *name == '.');
	struct session_options options = {
		.import = query->import,
		.session_dir = archive && !is_path ? query->session_dir : NULL,
		.name = is_path ? NULL : name,
		.root = is_path ? query->root ?: archive : query->root,
		.is_archive = archive,
		.depth = query->depth,
		.files = files,
	};
	options.import.debug_dirs = query->image_paths;
	const char *place = is_path ? name : archive ?: query->session_dir;
	if (!place)
		place = g_file_test(LOCAL_SESSION_DIR, G_FILE_TEST_EXISTS) ? LOCAL_SESSION_DIR
									   : SYSTEM_SESSION_DIR;
	if (strcmp(place, SYSTEM_SESSION_DIR) == 0 && !g_file_test(place, G_FILE_TEST_EXISTS))
		return fail(
			error, ERROR_NOT_FOUND,
			"there is no ./" LOCAL_SESSION_DIR " and no " SYSTEM_SESSION_DIR
			"; record with operf, or name the samples with --session-dir or archive:");
	if (query->output && g_file_test(place, G_FILE_TEST_IS_REGULAR) &&
	    output_is_same_file(place, query->output))
		return fail(error, ERROR_USAGE, "the output would overwrite the input %s", place);
	return load_place(profile, place, &options, query->feedback, error);
}

static bool load_side(const struct query *query, const struct op_spec *spec,
		      struct profile *profile, GError **error)
{
	g_autoptr(GPtrArray) names = query_sessions(spec, error);
	g_autoptr(GArray) files = query->verbose ? session_files_new() : NULL;
	for (unsigned i = 0; names && i < names->len; i++)
		if (!query_load(query, spec, names->pdata[i], profile, files, error))
			return false;
	for (unsigned i = 0; files && i < files->len; i++)
		cli_say("read %s", g_array_index(files, struct session_file, i).name);
	return names != NULL;
}

/** Adds a value unless it is there. The list takes it. */
static void list_add(GPtrArray *list, char *value)
{
	if (list->len > MOST_LISTED ||
	    g_ptr_array_find_with_equal_func(list, value, g_str_equal, NULL))
		g_free(value);
	else
		g_ptr_array_add(list, value);
}

static void describe_list(GString *text, const char *title, const GPtrArray *list)
{
	for (unsigned i = 0; i < list->len; i++)
		g_string_append_printf(text, "%s%s", i ? ", " : title,
				       i < MOST_LISTED ? (char *)list->pdata[i] : "...");
}

static GPtrArray *list_axis(const struct app_report *report, enum app_axis axis)
{
	GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
	for (unsigned i = 0; i < report->classes->len; i++) {
		const struct app_class *class = app_report_class(report, i);
		const struct app_setup *setup = app_report_setup(report, class->setup);
		int32_t id = app_class_id(class, axis);
		if (axis == AXIS_EVENT)
			list_add(list,
				 g_strdup_printf("%s (count %" PRIu64 ", unit mask %" PRIu64 ")",
						 setup->name, setup->count, setup->mask));
		else if (id >= 0)
			list_add(list, g_strdup_printf("%d", id));
	}
	return list;
}

static const char *const axis_tags[NR_AXES] = { "event", "tgid", "tid", "cpu" };

static void describe_axis(GString *text, const struct app_report *report, enum app_axis axis)
{
	g_autoptr(GPtrArray) values = list_axis(report, axis);
	g_autofree char *title = g_strdup_printf("%s%s: ", text->len ? "; " : "", axis_tags[axis]);
	describe_list(text, title, values);
	if (!values->len)
		g_string_append_printf(text, "%snot separated", title);
}

bool query_fail_no_match(struct profile *profile, GError **error)
{
	g_autoptr(Analysis) analysis = analysis_new(profile, &whole_profile, NULL, error);
	if (!analysis)
		return false;
	g_autoptr(AppReport) all = app_report_build(analysis, &(struct app_options){ 0 });
	if (!all->classes->len)
		return fail(error, ERROR_NOT_FOUND,
			    "the session holds no samples; the run may have been too short for its "
			    "event's count");

	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GPtrArray) apps = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func(g_free);
	for (int axis = 0; axis < NR_AXES; axis++)
		describe_axis(text, all, axis);
	for (unsigned i = 0; i < all->rows->len; i++) {
		const struct app_module *module = ((struct app_row *)all->rows->pdata[i])->module;
		list_add(apps, g_strdup(module->owner->app));
		list_add(images, g_strdup(module->image));
	}
	describe_list(text, "; image: ", apps);
	describe_list(text, "; lib-image: ", images);
	return fail(error, ERROR_NOT_FOUND,
		    "no sample matches the specification and the options. The session holds %s",
		    text->str);
}

bool query_check_axes(const struct app_report *report, GError **error)
{
	const bool *varies = report->varies;
	// A thread has one process, so those two are one axis.
	if (varies[AXIS_EVENT] + varies[AXIS_CPU] + (varies[AXIS_TID] || varies[AXIS_TGID]) <= 1)
		return true;
	g_autoptr(GString) text = g_string_new(NULL);
	for (int axis = 0; axis < NR_AXES; axis++)
		if (varies[axis])
			describe_axis(text, report, axis);
	return fail(
		error, ERROR_USAGE,
		"columns can show only one of these at a time: %s. Select with event:, cpu:, tid: "
		"or tgid:, or add up with --merge",
		text->str);
}

void query_note_missing(const struct query *query, const struct profile *profile,
			const GArray *facts, uint32_t object)
{
	const struct verdict *verdict = &object_facts_at(facts, object)->verdict;
	if (verdict->kind == VERDICT_MISSING)
		feedback_note(query->feedback, "no binary for %s: %s",
			      profile_string(profile, profile_object(profile, object)->path),
			      profile_string(profile, verdict->reason));
}

static void note_faults(const struct query *query, const struct app_report *report)
{
	const struct analysis *analysis = report->analysis;
	for (unsigned i = 0; i < report->rows->len; i++) {
		const struct app_symbol *symbol =
			((struct app_row *)report->rows->pdata[i])->symbol;
		if (!symbol->named)
			query_note_missing(query, analysis->profile, analysis->objects,
					   symbol->object);
	}
	g_autoptr(GPtrArray) losses = quality_list_losses(analysis);
	for (guint i = 0; i < losses->len; i++)
		feedback_note(query->feedback, "%s", (char *)losses->pdata[i]);
}

/** Samples of a fixed period have their own columns, and arcs are counted in samples. */
static void choose_weights(const struct analysis *analysis, bool *by_weight)
{
	bool any = false, is_uneven[LIMIT_EVENTS];
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		const struct event *event = &analysis->events[i];
		const struct series *series = profile_series(analysis->profile, event->series);
		by_weight[i] = series->period <= 1 && event->shape != SHAPE_ARCS &&
			       !(series->flags & SERIES_UNCOUNTED);
		any |= by_weight[i];
	}
	if (!any)
		return; // which saves a pass over the samples
	measure_choose(analysis, MEASURE_IN_PROPORTION, is_uneven);
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		by_weight[i] &= is_uneven[i];
}

static bool run_side(struct query *query, const struct op_spec *spec, struct query_side *side,
		     GError **error)
{
	side->analysis = analysis_new(side->profile, &whole_profile, query->feedback, error);
	if (!side->analysis)
		return false;

	side->filter = query->filter;
	side->filter.spec = spec;
	struct app_options options = query->options;
	options.filter = &op_filter_tests;
	options.user = &side->filter;
	choose_weights(side->analysis, side->by_weight);
	options.by_weight = side->by_weight;
	options.in_samples = true;
	side->report = app_report_build(side->analysis, &options);
	note_faults(query, side->report);
	if (side->report->classes->len)
		return true;
	if (!query->allow_empty || !side->report->setups->len ||
	    !op_spec_selects_only_by(spec, TAG_EVENT)) {
		query_fail_no_match(side->profile, error);
		if (side->filter.only_named)
			g_prefix_error(error,
				       "in the named binary itself, without its libraries, ");
		return false;
	}
	feedback_note(query->feedback, "there is no sample to report");
	return true;
}

/** Returns an error, or NULL. */
static void *load_second_side(void *user)
{
	struct query *query = user;
	GError *error = NULL;
	load_side(query, &query->specs[1], query->sides[1].profile, &error);
	return error;
}

/** The sides of a differential share nothing but the feedback, so they load at once. */
static bool load_sides(struct query *query, GError **error)
{
	for (unsigned i = 0; i < query->nr_specs; i++)
		query->sides[i].profile = profile_new();
	GThread *second =
		query->nr_specs == 2 ? thread_start("load", load_second_side, query, NULL) : NULL;
	bool loaded = load_side(query, &query->specs[0], query->sides[0].profile, error);
	g_autoptr(GError) fault = second ? g_thread_join(second) : NULL;
	if (loaded && !second && query->nr_specs == 2)
		fault = load_second_side(query);
	if (!loaded || !fault)
		return loaded;
	g_propagate_error(error, g_steal_pointer(&fault));
	return false;
}

bool query_run(struct query *query, GError **error)
{
	if (!load_sides(query, error))
		return false;
	for (unsigned i = 0; i < query->nr_specs; i++)
		if (!run_side(query, &query->specs[i], &query->sides[i], error))
			return false;
	return true;
}
