#include "capture/counting/estimate.h"

#include <glib.h>
#include <math.h>

void estimate_add(struct count_estimate *estimate, struct counter_value value)
{
	// The two times may come from counters that were read a moment apart.
	value.enabled = MAX(value.enabled, value.running);
	estimate->sum.raw += value.raw;
	estimate->sum.enabled += value.enabled;
	estimate->sum.running += value.running;
	if (value.running) {
		estimate->scaled +=
			(double)value.raw * ((double)value.enabled / (double)value.running);
		estimate->enabled_where_counted += value.enabled;
	}
}

double estimate_result(const struct count_estimate *estimate)
{
	if (!estimate->enabled_where_counted)
		return estimate->sum.enabled ? NAN : (double)estimate->sum.raw;
	return estimate->scaled *
	       ((double)estimate->sum.enabled / (double)estimate->enabled_where_counted);
}

struct counter_value counter_value_join(struct counter_value a, struct counter_value b)
{
	return (struct counter_value){ a.raw + b.raw, MAX(a.enabled, b.enabled),
				       a.running + b.running };
}
