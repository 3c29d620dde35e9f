// The top functions as OpenMetrics gauges. There are no timestamps, so that the text is also valid
// in Prometheus's older format, and for the node exporter's textfile collector.
#include <inttypes.h>

#include "analyze/metrics/accounts.h"
#include "analyze/metrics/metric_labels.h"
#include "analyze/quality/quality.h"
#include "analyze/views/tenant_costs.h"
#include "analyze/views/top_functions.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "formats/out/export.h"

#define DEFAULT_TOP 20
#define LIMIT_LABEL_SETS 100

#define TENANT_LABELS "cgroup_unit", "cgroup_container", "cgroup_pod"

static const char *const tenant_labels[NR_TENANTS] = { TENANT_LABELS };
static const char *const reserved_names[] = { "event", "unit",	      "function", "object",
					      "file",  TENANT_LABELS, NULL };

// The series of one metric must stand together, whichever recordings they are of.
struct gauges {
	GPtrArray *texts;    // of GString: a metric each, in order of first use
	GHashTable *by_name; // the same
	const char *labels;  // of the recordings that are being added
};

static void free_text(void *text)
{
	g_string_free(text, true);
}

/** Returns the text of the metric @name. */
static GString *declare(struct gauges *gauges, const char *name, const char *help)
{
	GString *text = g_hash_table_lookup(gauges->by_name, name);
	if (text)
		return text;
	text = g_string_new(NULL);
	g_string_printf(text, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
	g_hash_table_insert(gauges->by_name, g_strdup(name), text);
	g_ptr_array_add(gauges->texts, text);
	return text;
}

/** Returns the text that the value goes on. */
static GString *begin_series(struct gauges *gauges, const char *name, const char *help,
			     const struct event *event, const struct routine *routine)
{
	g_autoptr(GString) labels = g_string_new(NULL);
	if (event) {
		metric_label_add(labels, "event", event->name);
		metric_label_add(labels, "unit", event->unit);
	}
	if (routine) {
		metric_label_add(labels, "function", routine->name);
		metric_label_add(labels, "object", routine->object_path);
		metric_label_add(labels, "file", routine->file);
	}
	if (*gauges->labels)
		g_string_append_printf(labels, "%s%s", labels->len ? "," : "", gauges->labels);
	GString *text = declare(gauges, name, help);
	g_string_append_printf(text, labels->len ? "%s{%s} " : "%s%s ", name, labels->str);
	return text;
}

static void add_value(struct gauges *gauges, const char *name, const char *help,
		      const struct event *event, int64_t value)
{
	g_string_append_printf(begin_series(gauges, name, help, event, NULL), "%" PRId64 "\n",
			       value);
}

static void add_function(struct gauges *gauges, const struct event *event,
			 const struct routine *routine, const char *kind, const char *where,
			 struct cost cost)
{
	for (int weight = 0; weight < 2; weight++) {
		g_autofree char *name =
			g_strdup_printf("opar_function_%s_%s", kind, weight ? "weight" : "samples");
		g_autofree char *help = g_strdup_printf(
			"%s %s.", weight ? "Cost, in the event's unit," : "Samples", where);
		g_string_append_printf(begin_series(gauges, name, help, event, routine),
				       "%" PRId64 "\n", cost_amount(cost, weight));
	}
}

static void add_functions(struct gauges *gauges, const struct analysis *analysis, uint32_t index,
			  uint32_t top)
{
	static const struct routine others = { METRIC_OTHER, "", "", "" };
	const struct event *event = &analysis->events[index];
	g_autoptr(GArray) rows = top_functions(analysis, index, top);
	for (guint i = 0; i < rows->len; i++) {
		const struct function_cost *row = &g_array_index(rows, struct function_cost, i);
		const struct routine *routine = row->routine == OTHER_FUNCTIONS
							? &others
							: &analysis->routines[row->routine];
		add_function(gauges, event, routine, "self", "in the function itself", row->self);
		add_function(gauges, event, routine, "own",
			     "with the function as the innermost of own code", row->own);
		if (routine != &others)
			add_function(gauges, event, routine, "inclusive",
				     "in the function and in what it calls", row->total);
	}
}

static void add_tenants(const struct gauges *gauges, const struct analysis *analysis,
			uint32_t index)
{
	g_autoptr(GArray) places = tenant_costs(analysis, index, LIMIT_ACCOUNT_GROUPS);
	for (guint i = 0; i < places->len; i++) {
		const struct tenant_cost *place = &g_array_index(places, struct tenant_cost, i);
		g_autoptr(GString) labels = g_string_new(gauges->labels);
		for (enum tenant tenant = 0; tenant < NR_TENANTS; tenant++)
			if (place->names[tenant])
				metric_label_add(labels, tenant_labels[tenant],
						 place->names[tenant]);
		struct gauges its = { gauges->texts, gauges->by_name, labels->str };
		add_value(&its, "opar_cgroup_samples", "Samples by unit, container and pod.",
			  &analysis->events[index], place->cost.samples);
		add_value(&its, "opar_cgroup_weight",
			  "Cost, in the event's unit, by unit, container and pod.",
			  &analysis->events[index], place->cost.weight);
	}
}

static void add_event(struct gauges *gauges, const struct analysis *analysis, uint32_t index)
{
	const struct event *event = &analysis->events[index];
	const struct event_quality *quality = quality_of(analysis, index);
	add_value(gauges, "opar_samples", "Selected samples of the event.", event,
		  event->total.samples);
	add_value(gauges, "opar_weight", "Their cost, in the event's unit.", event,
		  event->total.weight);
	add_tenants(gauges, analysis, index);
	add_value(gauges, "opar_lost_weight",
		  "An estimate of the cost of the samples that were lost.", event,
		  quality->lost_weight);
	add_value(gauges, "opar_truncated_weight", "The cost in stacks that were cut short.", event,
		  event->flaws.truncated);
	add_value(gauges, "opar_unwind_failed_weight",
		  "The cost in stacks that were not fully unwound.", event,
		  event->flaws.unwind_failed);
	add_value(gauges, "opar_unnamed_weight", "The cost in code without a name.", event,
		  event->flaws.unnamed);
	if (quality->audit.verdict != AUDIT_NONE)
		add_value(gauges, "opar_audit_agrees",
			  "1 if the samples agree with the kernel's count, and 0 if they do not.",
			  event, quality->audit.verdict != AUDIT_DISAGREES);
}

static void add_time(struct gauges *gauges, const char *name, const char *help, int64_t time)
{
	g_string_append_printf(begin_series(gauges, name, help, NULL, NULL), "%.3f\n",
			       (double)time / SECOND);
}

static void add_analysis(struct gauges *gauges, const struct analysis *analysis, uint32_t top)
{
	const struct quality *quality = &analysis->quality;
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		add_event(gauges, analysis, i);
	add_value(gauges, "opar_lost_samples", "Samples that were lost.", NULL, quality->lost);
	add_value(gauges, "opar_truncated_samples", "Samples whose stack was cut short.", NULL,
		  quality->truncated);
	add_value(gauges, "opar_unnamed_samples", "Samples in code without a name.", NULL,
		  quality->unnamed);
	add_value(gauges, "opar_complete", "1 if no input was cut or damaged.", NULL,
		  quality->complete);
	add_time(gauges, "opar_start_time_seconds", "When the recording began; 0 if unknown.",
		 analysis->start_time);
	add_time(gauges, "opar_duration_seconds", "How long the recording lasted.",
		 analysis->duration);
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		add_functions(gauges, analysis, i, top);
}

// Two units of one recording, each exported by itself, must not collide either.
static void add_selected_tenants(const struct analysis *analysis, GArray *labels, GHashTable *texts)
{
	const GPtrArray *filters = analysis->options->selection.filters[FILTER_LABEL];
	for (enum tenant tenant = 0; filters && tenant < NR_TENANTS; tenant++) {
		g_autofree char *start = g_strconcat(tenant_names[tenant], "=", NULL);
		g_autoptr(GString) values = g_string_new(NULL);
		for (guint i = 0; i < filters->len; i++)
			if (g_str_has_prefix(filters->pdata[i], start))
				g_string_append_printf(values, "%s%s", values->len ? "," : "",
						       (char *)filters->pdata[i] + strlen(start));
		g_autofree char *clean = text_clean(values->str);
		struct label_text label = { tenant_names[tenant], string_set_keep(texts, clean) };
		if (*label.value && !labels_find(labels, label.key))
			g_array_append_val(labels, label);
	}
}

// Nor must two services that were recorded apart. The target, unlike the samples' cgroups, is the
// same while the service is idle or down.
static void add_target(const struct analysis *analysis, uint32_t source, GArray *labels)
{
	static const char *const attributes[] = { "target-unit", "target-container",
						  "target-comm" };
	g_autoptr(GArray) facts =
		labels_list(analysis, profile_source(analysis->profile, source)->attributes);
	for (size_t i = 0; i < G_N_ELEMENTS(attributes); i++) {
		struct label_text label = { strchr(attributes[i], '-') + 1,
					    labels_find(facts, attributes[i]) };
		if (label.value && !labels_find(labels, label.key))
			g_array_append_val(labels, label);
	}
}

/** By source: its labels, which belong to @lists. */
static const char **spell_sources(const struct analysis *analysis, GHashTable *lists)
{
	const char **spelt = g_new0(const char *, profile_len(analysis->profile, TABLE_SOURCE));
	g_autoptr(GHashTable) texts = string_set_new();
	profile_for_each(analysis->profile, TABLE_SOURCE, id) {
		g_autoptr(GArray) labels = labels_gather(analysis, id, 0);
		add_selected_tenants(analysis, labels, texts);
		add_target(analysis, id, labels);
		g_autoptr(GString) list = g_string_new(NULL);
		metric_labels_add(list, labels, reserved_names);
		spelt[id] = string_set_keep(lists, list->str);
	}
	return spelt;
}

/** Marks the selected @sources that have the labels of @first. Fails if an earlier one has them. */
static bool mark_alike(const struct analysis *whole, const char **spelt, uint32_t first,
		       bool *sources)
{
	profile_for_each(whole->profile, TABLE_SOURCE, id) {
		sources[id] = whole->selected_sources[id] && spelt[id] == spelt[first];
		if (sources[id] && id < first)
			return false;
	}
	return true;
}

static void add_parts(struct gauges *gauges, const struct analysis *whole, const char **spelt,
		      uint32_t top)
{
	g_autofree bool *sources = g_new0(bool, profile_len(whole->profile, TABLE_SOURCE));
	profile_for_each(whole->profile, TABLE_SOURCE, id) {
		if (!whole->selected_sources[id] || !mark_alike(whole, spelt, id, sources))
			continue;
		g_autoptr(Analysis) part = analysis_new_part(whole, sources);
		gauges->labels = spelt[id];
		// What the selection leaves out may be in another file, where it would collide.
		if (part && !(analysis_is_empty(part) && part->quality.unselected))
			add_analysis(gauges, part, top);
	}
}

static bool write_openmetrics(const struct analysis *analysis, const struct export_options *options,
			      FILE *out, GError **error)
{
	g_autoptr(GHashTable) lists = string_set_new();
	g_autofree const char **spelt = spell_sources(analysis, lists);
	guint nr_lists = g_hash_table_size(lists);
	if (nr_lists > LIMIT_LABEL_SETS)
		return fail(
			error, ERROR_LIMIT,
			"the recordings have %u sets of labels, and each would get its own series; "
			"the limit is %d, so export fewer at a time",
			nr_lists, LIMIT_LABEL_SETS);
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(free_text);
	g_autoptr(GHashTable) by_name = string_map_new(NULL);
	struct gauges gauges = { texts, by_name, nr_lists ? spelt[1] : "" };
	if (nr_lists > 1)
		add_parts(&gauges, analysis, spelt, options->top ?: DEFAULT_TOP);
	else
		add_analysis(&gauges, analysis, options->top ?: DEFAULT_TOP);
	for (guint i = 0; i < texts->len; i++)
		fputs(((GString *)texts->pdata[i])->str, out);
	fputs("# EOF\n", out);
	return true;
}

const struct export_format export_openmetrics = {
	.name = "openmetrics",
	.summary = "gauges of the top functions, for Prometheus",
	.heeds = EXPORT_TOP,
	.write = write_openmetrics,
};
