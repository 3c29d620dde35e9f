#include "formats/out/export.h"

#include "base/error.h"

int64_t export_period(const struct analysis *analysis, const struct event *event)
{
	const struct series *series = profile_series(analysis->profile, event->series);
	if (series->period && series->nr_values == 1)
		return (int64_t)MIN(series->period, INT64_MAX);
	return event->total.samples > 0 ? MAX(event->total.weight / event->total.samples, 1) : 1;
}

bool export_refuse_negative(const char *format, GError **error)
{
	return fail(error, ERROR_UNSUPPORTED,
		    "this profile has negative amounts, which %s cannot hold; pprof and csv can",
		    format);
}
