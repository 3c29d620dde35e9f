#include "analyze/oprofile/difference.h"

#include <string.h>

#include "archive/model/alternatives.h"
#include "base/error.h"
#include "base/sorted.h"
#include "base/text.h"

static bool is_doubted(const struct app_row *row)
{
	return g_str_has_suffix(row->symbol->linkage_name, NAME_OTHERS);
}

static size_t known_length(const struct app_row *row)
{
	return strlen(row->symbol->linkage_name) - (is_doubted(row) ? strlen(NAME_OTHERS) : 0);
}

/** One run may have in doubt what the other is sure of, so NAME_OTHERS does not count. */
static int compare_symbols(const struct app_row *a, const struct app_row *b)
{
	size_t left = known_length(a), right = known_length(b);
	return memcmp(a->symbol->linkage_name, b->symbol->linkage_name, MIN(left, right))
		       ?: COMPARE(left, right);
}

static int compare_names(const struct app_row *a, const struct app_row *b)
{
	return strcmp(a->module->owner->app, b->module->owner->app) ?: strcmp(a->symbol->image, b->symbol->image) ?: compare_symbols(a, b);
}

/** Two builds may have been made in different folders. */
static int compare_files(const struct app_row *a, const struct app_row *b)
{
	return strcmp(text_base_name(a->symbol->definition), text_base_name(b->symbol->definition));
}

/** Static functions of one name pair up by their files, or else in the order of their addresses. */
static int compare_rows(const void *left, const void *right)
{
	const struct app_row *a = *(void *const *)left, *b = *(void *const *)right;
	return compare_names(a, b) ?: compare_files(a, b) ?: COMPARE(is_doubted(a), is_doubted(b)) ?: COMPARE(a->symbol->address, b->symbol->address);
}

static int compare_sides(const struct app_row *a, const struct app_row *b)
{
	bool has_files = *a->symbol->definition && *b->symbol->definition;
	return compare_names(a, b) ?: has_files ? compare_files(a, b) : 0;
}

/** Whether the row at @index is sure, and a later one in @rows shares the doubt of @other. */
static bool gives_way(const GPtrArray *rows, unsigned index, const struct app_row *other)
{
	if (is_doubted(rows->pdata[index]) || !is_doubted(other))
		return false;
	while (++index < rows->len && !compare_sides(rows->pdata[index], other))
		if (is_doubted(rows->pdata[index]))
			return true;
	return false;
}

static GPtrArray *rows_by_name(const struct app_report *report)
{
	GPtrArray *rows = g_ptr_array_copy(report->rows, NULL, NULL);
	g_ptr_array_sort(rows, compare_rows);
	return rows;
}

static int compare_changes(const void *left, const void *right, void *options)
{
	const struct op_change *a = left, *b = right;
	return app_row_compare(a->after ?: a->before, b->after ?: b->before, options);
}

static bool reaches(const struct app_row *row, const struct app_report *report, double threshold)
{
	return row && app_counts_reach(row->counts, report->counts, threshold);
}

GArray *op_difference(const struct app_report *before, const struct app_report *after,
		      double threshold, GError **error)
{
	if (before->classes->len != after->classes->len ||
	    memcmp(before->varies, after->varies, sizeof(before->varies)) != 0)
		return fail_null(error, ERROR_USAGE,
				 "the two profiles have different columns (%u and %u); select one "
				 "event with event:, or use --merge",
				 before->classes->len, after->classes->len);

	GArray *changes = g_array_new(false, false, sizeof(struct op_change));
	g_autoptr(GPtrArray) old = rows_by_name(before);
	g_autoptr(GPtrArray) new = rows_by_name(after);
	for (unsigned i = 0, j = 0; i < old->len || j < new->len;) {
		int order = i == old->len   ? 1
			    : j == new->len ? -1
					    : compare_sides(old->pdata[i], new->pdata[j]);
		if (!order)
			order = gives_way(new, j, old->pdata[i]) - gives_way(old, i, new->pdata[j]);
		struct op_change change = { order <= 0 ? old->pdata[i++] : NULL,
					    order >= 0 ? new->pdata[j++] : NULL };
		if (reaches(change.before, before, threshold) ||
		    reaches(change.after, after, threshold))
			g_array_append_val(changes, change);
	}
	g_array_sort_with_data(changes, compare_changes, (void *)&after->options);
	return changes;
}

double op_change_percent(const struct op_change *change, const struct app_report *before,
			 const struct app_report *after, uint32_t class)
{
	double old = app_counts_percent(change->before->counts, before->counts, class);
	double new = app_counts_percent(change->after->counts, after->counts, class);
	return old ? 100 * (new - old) / old : 0;
}
