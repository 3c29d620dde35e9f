#include "formats/out/grind.h"

#include <inttypes.h>

#include "base/hash.h"

struct breakdown *grind_lines(const struct analysis *analysis, const struct export_options *options,
			      const char *format, GError **error)
{
	struct breakdown_options keys = { { KEY_FILE, KEY_FUNCTION, KEY_LINE }, 3, ORDER_NAME };
	g_autoptr(Breakdown) lines = breakdown_build(analysis, &keys);
	for (uint32_t i = 0; i < lines->nr_rows; i++)
		for (uint32_t event = 0; event < analysis->nr_events; event++)
			if (export_amount(options, lines->rows[i].self[event]) < 0) {
				export_refuse_negative(format, error);
				return NULL;
			}
	return g_steal_pointer(&lines);
}

void grind_write_header(FILE *out, const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	uint32_t source = profile_series(profile, analysis->events[0].series)->source;
	fprintf(out, "cmd: %s\nevents:",
		grind_name(analysis_text(analysis, profile_source(profile, source)->target)));
	g_autoptr(GHashTable) taken = g_hash_table_new_full(hash_string, g_str_equal, g_free, NULL);
	for (uint32_t event = 0; event < analysis->nr_events; event++) {
		GString *word = g_string_new(analysis->events[event].name);
		g_strcanon(word->str, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
		if (!g_ascii_isalpha(word->str[0]))
			g_string_prepend_c(word, 'e');
		while (g_hash_table_contains(taken, word->str))
			g_string_append_c(word, '_');
		fprintf(out, " %s", word->str);
		g_hash_table_add(taken, g_string_free(word, false));
	}
	fputc('\n', out);
}

bool grind_has_cost(const struct analysis *analysis, const struct export_options *options,
		    const struct cost *costs)
{
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		if (export_amount(options, costs[event]))
			return true;
	return false;
}

void grind_write_costs(FILE *out, const struct analysis *analysis,
		       const struct export_options *options, const struct cost *costs)
{
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		fprintf(out, " %" PRId64, export_amount(options, costs[event]));
	fputc('\n', out);
}

void grind_write_totals(FILE *out, const struct analysis *analysis,
			const struct export_options *options, const char *keyword)
{
	struct cost totals[LIMIT_EVENTS];
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		totals[event] = analysis->events[event].total;
	fputs(keyword, out);
	grind_write_costs(out, analysis, options, totals);
}
