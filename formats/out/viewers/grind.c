#include "formats/out/viewers/grind.h"

#include <inttypes.h>

#include "base/hash.h"

struct ranking *grind_lines(const struct analysis *analysis, const struct export_options *options,
			    const char *format, GError **error)
{
	struct ranking_options keys = { { KEY_FILE, KEY_FUNCTION, KEY_LINE }, 3, ORDER_NAME };
	g_autoptr(Ranking) lines = ranking_build(analysis, &keys);
	for (uint32_t i = 0; i < lines->nr_rows; i++)
		for (uint32_t event = 0; event < analysis->nr_events; event++)
			if (cost_amount(lines->rows[i].self[event], options->by_weight[event]) <
			    0) {
				export_refuse_negative(format, error);
				return NULL;
			}
	return g_steal_pointer(&lines);
}

static char *as_word(const char *text)
{
	return g_strcanon(g_strdup(text), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
}

// Eclipse refuses a description that does not have three parts.
static void describe_event(FILE *out, const struct event *event, const char *word, bool by_weight)
{
	g_autofree char *unit = as_word(g_str_equal(event->unit, "count") ? "events" : event->unit);
	fprintf(out, "desc: %s: given in %s, %" PRId64 " in all, weighing %" PRId64 " %s\n", word,
		by_weight ? unit : "samples", cost_amount(event->total, by_weight),
		event->total.weight, unit);
}

void grind_write_header(FILE *out, const struct analysis *analysis,
			const struct export_options *options)
{
	g_autoptr(GString) words = g_string_new(NULL);
	g_autoptr(GHashTable) taken = string_map_new(NULL);
	for (uint32_t event = 0; event < analysis->nr_events; event++) {
		g_autofree char *stem = as_word(analysis->events[event].name);
		GString *word = g_string_new(stem);
		if (!g_ascii_isalpha(word->str[0]))
			g_string_prepend_c(word, 'e');
		while (g_hash_table_contains(taken, word->str))
			g_string_append_c(word, '_');
		describe_event(out, &analysis->events[event], word->str, options->by_weight[event]);
		g_string_append_printf(words, " %s", word->str);
		g_hash_table_add(taken, g_string_free(word, false));
	}
	const struct profile *profile = analysis->profile;
	uint32_t source = profile_series(profile, analysis->events[0].series)->source;
	fprintf(out, "cmd: %s\nevents:%s\n",
		grind_name(analysis_text(analysis, profile_source(profile, source)->target)),
		words->str);
}

bool grind_has_cost(const struct analysis *analysis, const struct export_options *options,
		    const struct cost *costs)
{
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		if (cost_amount(costs[event], options->by_weight[event]))
			return true;
	return false;
}

void grind_write_costs(FILE *out, const struct analysis *analysis,
		       const struct export_options *options, const struct cost *costs)
{
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		fprintf(out, " %" PRId64, cost_amount(costs[event], options->by_weight[event]));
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
