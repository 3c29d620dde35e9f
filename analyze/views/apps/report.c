#include "analyze/views/apps/stages.h"

static void owner_free(void *data)
{
	struct app_owner *owner = data;
	g_clear_pointer(&owner->counts, g_array_unref);
	g_clear_pointer(&owner->modules, g_ptr_array_unref);
	g_free(owner);
}

static void module_free(void *data)
{
	struct app_module *module = data;
	g_clear_pointer(&module->counts, g_array_unref);
	g_clear_pointer(&module->rows, g_ptr_array_unref);
	g_free(module);
}

static void row_free(void *data)
{
	struct app_row *row = data;
	GArray **arrays[] = { &row->counts,  &row->details,	  &row->callers,
			      &row->callees, &row->caller_counts, &row->callee_counts };
	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_clear_pointer(arrays[i], g_array_unref);
	g_free(row);
}

struct app_report *app_report_build(const struct analysis *analysis,
				    const struct app_options *options)
{
	struct app_report *report = g_new(struct app_report, 1);
	*report = (struct app_report){
		.analysis = analysis,
		.options = *options,
		.setups = g_array_new(false, false, sizeof(struct app_setup)),
		.classes = g_array_new(false, false, sizeof(struct app_class)),
		.calls = g_array_new(false, false, sizeof(struct app_call)),
		.owners = g_ptr_array_new(),
		.rows = g_ptr_array_new(),
		.all_owners = g_ptr_array_new_with_free_func(owner_free),
		.all_modules = g_ptr_array_new_with_free_func(module_free),
		.all_rows = g_ptr_array_new_with_free_func(row_free),
		.all_symbols = g_ptr_array_new_with_free_func(g_free),
		.texts = string_set_new(),
	};
	if (options->sole_app)
		report->options.sole_app = app_report_keep(report, options->sole_app);
	app_report_gather(report);
	if (options->entry_lines)
		app_symbols_locate_entries(report);
	app_report_arrange(report);
	return report;
}

void app_report_free(struct app_report *report)
{
	g_array_unref(report->setups);
	g_array_unref(report->classes);
	g_array_unref(report->calls);
	g_clear_pointer(&report->counts, g_array_unref);
	g_ptr_array_unref(report->owners);
	g_ptr_array_unref(report->rows);
	g_ptr_array_unref(report->all_owners);
	g_ptr_array_unref(report->all_modules);
	g_ptr_array_unref(report->all_rows);
	g_ptr_array_unref(report->all_symbols);
	g_hash_table_unref(report->texts);
	g_free(report);
}

char *app_source_mhz(const struct profile *profile, const struct source *source)
{
	const char *exact = profile_find_label(profile, source->attributes, "cpu_mhz");
	if (exact &&
	    g_regex_match_simple("\\A[0-9]{1,9}(\\.[0-9]{1,9})?\\z", exact, G_REGEX_RAW, 0))
		return g_strdup(exact);
	return g_strdup_printf("%u", source->cpu_mhz);
}
