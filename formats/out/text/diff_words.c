#include "formats/out/text/diff_words.h"

#include <math.h>

const char *diff_format_value(value_text text, double value, const char *unit, bool step)
{
	quantity_text amount;
	if (unit)
		g_snprintf(text, sizeof(value_text), "%s%s",
			   value < 0	   ? "-"
			   : step && value ? "+"
					   : "",
			   quantity_of(amount,
				       fabs(value) < 0x1p63 ? llround(fabs(value)) : INT64_MAX,
				       unit));
	else
		g_snprintf(text, sizeof(value_text),
			   !step   ? "%.2f%%"
			   : value ? "%+.2f"
				   : "%.2f",
			   value);
	return text;
}

char *diff_describe_total(const struct diff_total *total)
{
	const struct change *change = &total->change;
	value_text before, after, step;
	GString *text = g_string_new(NULL);
	g_string_printf(text, "from %s to %s (%s",
			diff_format_value(before, change->before, total->unit, false),
			diff_format_value(after, change->after, total->unit, false),
			diff_format_value(step, change->change, total->unit, true));
	if (change->before && change->change)
		g_string_append_printf(text, ", %+.1f%%",
				       100 * change->change / fabs(change->before));
	g_string_append(text, change->significant || !change->change ? ")" : ", within noise)");
	return g_string_free(text, false);
}

char *diff_describe_count(const struct diff_event *event, const char *mark, const char *caller_mark)
{
	quantity_text count;
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%u of %s%s%s", event->nr_changed,
			quantity_counted(count, event->nr_rows, "function"),
			event->sampled ? " beyond noise" : "", mark);
	if (event->nr_callers)
		g_string_append_printf(text, ", with %s%s",
				       quantity_counted(count, event->nr_callers, "caller"),
				       caller_mark);
	return g_string_free(text, false);
}

char *diff_describe_noise(const struct diff *diff, const struct diff_event *event)
{
	if (diff_has_several_runs(diff))
		return g_strdup_printf(
			"%g%% confidence, with the noise between runs: %u before and "
			"%u after.",
			diff->options.confidence, diff->nr_runs[BEFORE], diff->nr_runs[AFTER]);
	if (!event->sampled)
		return g_strdup("These costs are not samples, so they are taken as exact.");
	return g_strdup_printf(
		"%g%% confidence in all intervals at once. One run a side shows only "
		"the noise of sampling.",
		diff->options.confidence);
}
