// Puts a gathered report in order, and adds up its levels.
#include <string.h>

#include "analyze/views/apps/stages.h"
#include "base/sorted.h"

static int compare_details(const void *left, const void *right)
{
	const struct app_detail *a = left, *b = right;
	return COMPARE(a->offset, b->offset) ?: COMPARE(a->frame, b->frame) ?: COMPARE(a->class, b->class);
}

/** Sorts a row's details by offset, frame and class, and joins the equal ones. */
static void compact_details(GArray *details)
{
	g_array_sort(details, compare_details);
	struct app_detail *all = (struct app_detail *)details->data;
	unsigned kept = 0;
	for (unsigned i = 0; i < details->len; i++) {
		if (kept && all[kept - 1].frame == all[i].frame &&
		    all[kept - 1].class == all[i].class)
			all[kept - 1].samples = (uint64_t)all[kept - 1].samples + all[i].samples;
		else
			all[kept++] = all[i];
	}
	g_array_set_size(details, kept);
}

struct sorting {
	const GArray *array;
	GCompareFunc compare;
};

static int compare_by_index(const void *a, const void *b, void *user)
{
	const struct sorting *sorting = user;
	size_t size = g_array_get_element_size((GArray *)sorting->array);
	return sorting->compare(sorting->array->data + *(const uint32_t *)a * size,
				sorting->array->data + *(const uint32_t *)b * size);
}

/** Sorts @array, and returns the new index of each element by its old one. */
static uint32_t *sort_and_map(GArray *array, GCompareFunc compare)
{
	g_autofree uint32_t *order = g_new(uint32_t, array->len + 1);
	uint32_t *map = g_new0(uint32_t, array->len + 1);
	for (uint32_t i = 0; i < array->len; i++)
		order[i] = i;
	g_qsort_with_data(order, array->len, sizeof(*order), compare_by_index,
			  &(struct sorting){ array, compare });
	for (uint32_t i = 0; i < array->len; i++)
		map[order[i]] = i;
	g_array_sort(array, compare);
	return map;
}

static int compare_setups(const void *left, const void *right)
{
	const struct app_setup *a = left, *b = right;
	return COMPARE(a->mask, b->mask) ?: strcmp(a->name, b->name) ?: COMPARE(a->count, b->count);
}

static int compare_classes(const void *left, const void *right)
{
	const struct app_class *a = left, *b = right;
	return COMPARE(a->setup, b->setup) ?: COMPARE(a->cpu, b->cpu) ?: COMPARE(a->tgid, b->tgid) ?: COMPARE(a->tid, b->tid);
}

DEFINE_RISING_ORDER(compare_count_classes, struct app_count, class)

static void renumber_row(struct app_row *row, const uint32_t *map)
{
	if (!row->counts)
		return;
	for (unsigned i = 0; i < row->counts->len; i++) {
		struct app_count *count = &g_array_index(row->counts, struct app_count, i);
		count->class = map[count->class];
	}
	g_array_sort(row->counts, compare_count_classes);
	if (!row->details)
		return;
	for (unsigned i = 0; i < row->details->len; i++) {
		struct app_detail *detail = &g_array_index(row->details, struct app_detail, i);
		detail->class = map[detail->class];
	}
	compact_details(row->details);
}

static void order_classes(struct app_report *report)
{
	struct app_class *classes = (struct app_class *)report->classes->data;
	if (!(report->options.merge & MERGE_PERIOD)) {
		g_autofree uint32_t *setups = sort_and_map(report->setups, compare_setups);
		for (unsigned i = 0; i < report->classes->len; i++)
			classes[i].setup = setups[classes[i].setup];
	}

	g_autofree uint32_t *map = sort_and_map(report->classes, compare_classes);
	for (unsigned i = 0; i < report->all_rows->len; i++)
		renumber_row(report->all_rows->pdata[i], map);
	for (unsigned i = 0; i < report->calls->len; i++) {
		struct app_call *call = &g_array_index(report->calls, struct app_call, i);
		call->class = map[call->class];
	}
	for (unsigned i = 1; i < report->classes->len; i++)
		for (int axis = 0; axis < NR_AXES; axis++)
			report->varies[axis] |=
				app_class_id(&classes[i], axis) != app_class_id(classes, axis);
}

static int compare_paths(const char *a, const char *b, const struct app_options *options)
{
	return a == b ? 0 : strcmp(app_shown_path(options, a), app_shown_path(options, b));
}

static int compare_by(enum app_sort_key key, const struct app_row *a, const struct app_row *b,
		      const struct app_options *options)
{
	switch (key) {
	case SORT_SAMPLE:
		return app_counts_compare(a->counts, b->counts);
	case SORT_IMAGE:
		return compare_paths(a->symbol->image, b->symbol->image, options);
	case SORT_APP:
		return compare_paths(a->module->owner->app, b->module->owner->app, options);
	case SORT_SYMBOL:
		return strcmp(a->symbol->name, b->symbol->name);
	case SORT_DEBUG:
		return compare_paths(a->symbol->file, b->symbol->file, options)
			       ?: COMPARE(a->symbol->line, b->symbol->line);
	default:
		return COMPARE(a->symbol->address, b->symbol->address);
	}
}

int app_row_compare(const struct app_row *a, const struct app_row *b,
		    const struct app_options *options)
{
	int order = 0;
	for (unsigned i = 0; !order && i < options->nr_sort_keys; i++)
		order = compare_by(options->sort[i], a, b, options);
	for (int key = 0; !order && key < NR_SORT_KEYS; key++)
		order = compare_by(key, a, b, options);
	return options->reverse ? -order : order;
}

static int compare_rows(const void *a, const void *b, void *options)
{
	return app_row_compare(*(struct app_row *const *)a, *(struct app_row *const *)b, options);
}

static int compare_modules(const void *left, const void *right, void *options)
{
	const struct app_module *a = *(void *const *)left, *b = *(void *const *)right;
	int order = app_counts_compare(a->counts, b->counts) ?: strcmp(a->image, b->image);
	return ((const struct app_options *)options)->reverse ? -order : order;
}

static int compare_owners(const void *left, const void *right, void *options)
{
	const struct app_owner *a = *(void *const *)left, *b = *(void *const *)right;
	int order = app_counts_compare(a->counts, b->counts) ?: strcmp(a->app, b->app);
	return ((const struct app_options *)options)->reverse ? -order : order;
}

static int compare_threads(const void *left, const void *right)
{
	const struct app_owner *a = *(void *const *)left, *b = *(void *const *)right;
	if (a->tgid < 0 && b->tgid < 0)
		return COMPARE(b->is_target, a->is_target);
	return COMPARE(a->tgid, b->tgid) ?: strcmp(a->app, b->app) ?: COMPARE(a->tid, b->tid);
}

GPtrArray *app_report_listed_owners(const struct app_report *report)
{
	GPtrArray *listed = g_ptr_array_new();
	for (unsigned i = 0; i < report->owners->len; i++) {
		struct app_owner *owner = report->owners->pdata[i];
		bool any = false;
		for (unsigned j = 0; j < owner->modules->len; j++)
			any |= ((struct app_module *)owner->modules->pdata[j])->rows->len > 0;
		if (any)
			g_ptr_array_add(listed, owner);
	}
	g_ptr_array_sort(listed, compare_threads);
	return listed;
}

static void add_up(struct app_report *report)
{
	for (unsigned i = 0; i < report->all_rows->len; i++) {
		const struct app_row *row = report->all_rows->pdata[i];
		app_counts_add_all(&row->module->counts, row->counts);
	}
	for (unsigned i = 0; i < report->all_modules->len; i++) {
		struct app_module *module = report->all_modules->pdata[i];
		struct app_owner *owner = module->owner;
		if (!module->selected)
			continue;
		if (!owner->modules) {
			owner->modules = g_ptr_array_new();
			g_ptr_array_add(report->owners, owner);
		}
		module->rows = g_ptr_array_new();
		g_ptr_array_add(owner->modules, module);
		app_counts_add_all(&owner->counts, module->counts);
	}
	for (unsigned i = 0; i < report->owners->len; i++) {
		struct app_owner *owner = report->owners->pdata[i];
		app_counts_add_all(&report->counts, owner->counts);
		g_ptr_array_sort_with_data(owner->modules, compare_modules, &report->options);
		report->many_apps |=
			owner->app != ((struct app_owner *)report->owners->pdata[0])->app;
	}
	g_ptr_array_sort_with_data(report->owners, compare_owners, &report->options);
}

static void list_rows(struct app_report *report)
{
	for (unsigned i = 0; i < report->all_rows->len; i++) {
		struct app_row *row = report->all_rows->pdata[i];
		if (row->selected &&
		    app_counts_reach(row->counts, report->counts, report->options.threshold))
			g_ptr_array_add(report->rows, row);
	}
	g_ptr_array_sort_with_data(report->rows, compare_rows, &report->options);

	for (unsigned i = 0; i < report->rows->len; i++) {
		struct app_row *row = report->rows->pdata[i];
		g_ptr_array_add(row->module->rows, row);
		report->dependents |= row->module->image != row->module->owner->app;
		report->wide |= row->symbol->address > UINT32_MAX;
	}
}

static void arc_clear(void *arc)
{
	g_clear_pointer(&((struct app_arc *)arc)->counts, g_array_unref);
}

/** The counts of the last arc of *@arcs, which is added unless it is the one wanted. */
static GArray **arc_counts(GArray **arcs, const struct app_row *row, bool self)
{
	if (!*arcs) {
		*arcs = g_array_new(false, false, sizeof(struct app_arc));
		g_array_set_clear_func(*arcs, arc_clear);
	}
	unsigned len = (*arcs)->len;
	if (!len || self || g_array_index(*arcs, struct app_arc, len - 1).row != row)
		g_array_append_vals(*arcs, &(struct app_arc){ .row = row, .self = self }, 1);
	return &g_array_index(*arcs, struct app_arc, (*arcs)->len - 1).counts;
}

static int compare_calls(const void *left, const void *right)
{
	const struct app_call *a = left, *b = right;
	return COMPARE((uintptr_t)a->caller, (uintptr_t)b->caller)
		       ?: COMPARE((uintptr_t)a->callee, (uintptr_t)b->callee);
}

static int compare_callees(const void *left, const void *right)
{
	const struct app_arc *a = left, *b = right;
	return app_counts_compare(a->counts, b->counts) ?: COMPARE(a->self, b->self) ?: app_row_compare(a->row, b->row, &(struct app_options){ 0 });
}

static int compare_callers(const void *a, const void *b)
{
	return compare_callees(b, a);
}

static void order_arcs(GArray *arcs, GArray **sum, GCompareFunc compare, double threshold)
{
	if (!arcs)
		return;
	for (unsigned i = 0; i < arcs->len; i++)
		app_counts_add_all(sum, g_array_index(arcs, struct app_arc, i).counts);
	for (unsigned i = arcs->len; i-- > 0;) {
		const struct app_arc *arc = &g_array_index(arcs, struct app_arc, i);
		if (!arc->self && !app_counts_reach(arc->counts, *sum, threshold))
			g_array_remove_index_fast(arcs, i);
	}
	g_array_sort(arcs, compare);
}

static void link_rows(struct app_report *report)
{
	// This brings together the classes of each pair of rows.
	g_array_sort(report->calls, compare_calls);
	for (unsigned i = 0; i < report->calls->len; i++) {
		const struct app_call *call = &g_array_index(report->calls, struct app_call, i);
		app_counts_add(arc_counts(&call->caller->callees, call->callee, false), call->class,
			       call->samples);
		app_counts_add(arc_counts(&call->callee->callers, call->caller, false), call->class,
			       call->samples);
	}
	for (unsigned i = 0; i < report->rows->len; i++) {
		struct app_row *row = report->rows->pdata[i];
		app_counts_add_all(arc_counts(&row->callees, row, true), row->counts);
		order_arcs(row->callers, &row->caller_counts, compare_callers,
			   report->options.threshold);
		order_arcs(row->callees, &row->callee_counts, compare_callees,
			   report->options.threshold);
	}
}

void app_report_arrange(struct app_report *report)
{
	order_classes(report);
	add_up(report);
	list_rows(report);
	if (report->options.call_graph)
		link_rows(report);
}
