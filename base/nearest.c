#include "base/nearest.h"

#include <stdbool.h>
#include <string.h>

#include "base/sorted.h"

#define MAX_COMPARED 64
#define MAX_HINTS 4

struct candidate {
	const char *name;
	size_t distance;
};

// Levenshtein's, without regard to case.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t row[MAX_COMPARED + 1];
	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= b_length; j++) {
			bool differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
			size_t best = MIN(diagonal + differ, MIN(row[j], row[j - 1]) + 1);
			diagonal = row[j];
			row[j] = best;
		}
	}
	return row[b_length];
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return COMPARE(a->distance, b->distance) ?: strcmp(a->name, b->name);
}

char *nearest_hint(const char *wanted, const GPtrArray *names)
{
	size_t length = MIN(strlen(wanted), MAX_COMPARED);
	g_autoptr(GArray) near = g_array_new(false, false, sizeof(struct candidate));
	for (guint i = 0; i < names->len; i++) {
		const char *name = g_ptr_array_index(names, i);
		size_t compared = MIN(strcspn(name, "("), MAX_COMPARED);
		struct candidate candidate = { name,
					       edit_distance(wanted, length, name, compared) };
		if (candidate.distance <= length / 4 + 1 ||
		    (length > 2 && strcasestr(name, wanted)))
			g_array_append_val(near, candidate);
	}
	g_array_sort(near, compare_candidates);

	GString *hint = g_string_new(NULL);
	const char *last = "";
	for (guint i = 0, shown = 0; i < near->len && shown < MAX_HINTS; i++) {
		const char *name = g_array_index(near, struct candidate, i).name;
		if (!g_str_equal(name, last))
			g_string_append_printf(hint, "%s%s", shown++ ? " or " : " (did you mean ",
					       name);
		last = name;
	}
	return g_string_free(g_string_append(hint, hint->len ? "?)" : ""), false);
}
