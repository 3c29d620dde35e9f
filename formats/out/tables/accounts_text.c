#include "formats/out/tables/meters_text.h"

#include "analyze/meters/metric_labels.h"
#include "base/quantity.h"
#include "base/text.h"

static const struct {
	const char *name, *help;
	bool is_time, has_functions;
} families[NR_FAMILIES] = {
	[FAMILY_CPU] = { "cpu_seconds_total", "CPU time", true, true },
	[FAMILY_WAIT] = { "wait_seconds_total", "Time that threads waited", true, true },
	[FAMILY_BYTES] = { "bytes_total", "Bytes allocated", false, true },
	[FAMILY_EVENTS] = { "events_total", "Events", false, true },
	[FAMILY_LIVE] = { "live_bytes", "Bytes allocated and not yet freed", false, true },
	[FAMILY_RECORDED] = { "recorded_seconds_total", "Time that was recorded", true },
	[FAMILY_DROPPED] = { "dropped_samples_total", "Samples that were lost" },
};

static const struct metric {
	const char *prefix, *help;
	enum meter_amount amount;
	bool of_groups, of_functions;
} metrics[] = {
	{ "opar_", "", AMOUNT_TOTAL, true, false },
	{ "opar_function_self_", ", in the function itself", AMOUNT_SELF, true, true },
	{ "opar_function_own_", ", by the innermost of own code", AMOUNT_OWN, true, true },
	{ "opar_function_inclusive_", ", in the function and what it calls", AMOUNT_TOTAL, false,
	  true },
};

static void write_metric(const struct meters *meters, enum meter_family family,
			 const struct metric *metric, const char *store, FILE *out)
{
	g_autofree char *name = g_strconcat(metric->prefix, families[family].name, NULL);
	bool is_first = true, is_time = families[family].is_time;
	for (guint i = 0; i < meters->all->len; i++) {
		const struct meter *meter = meters->all->pdata[i];
		bool is_group = meter->tier != TIER_FUNCTION;
		if (meter->family != family || !meter->is_listed ||
		    !(is_group ? metric->of_groups : metric->of_functions))
			continue;
		if (is_first)
			fprintf(out, "# HELP %s %s%s.\n# TYPE %s %s\n", name, families[family].help,
				metric->help, name, family == FAMILY_LIVE ? "gauge" : "counter");
		is_first = false;
		fprintf(out, "%s{%s%s%s%s} %.*f\n", name, store, *meter->labels ? "," : "",
			meter->labels,
			is_group && metric->of_functions ? ",function=\"" METRIC_OTHER
							   "\",object=\"\""
							 : "",
			is_time ? 6 : 0, meter->values[metric->amount] / (is_time ? SECOND : 1));
	}
}

void meters_write(const struct meters *meters, const char *store, FILE *out)
{
	g_autoptr(GString) label = g_string_new(NULL);
	metric_label_add(label, "store", store);
	for (int family = 0; family < NR_FAMILIES; family++)
		for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
			if (families[family].has_functions || !metrics[i].of_functions)
				write_metric(meters, family, &metrics[i], label->str, out);
}

json_t *meters_save(const struct meters *meters)
{
	json_t *saved = json_array();
	for (guint i = 0; i < meters->all->len; i++) {
		const struct meter *meter = meters->all->pdata[i];
		json_array_append_new(saved, json_pack("[iisssbfI[fff]]", meter->family,
						       meter->tier, meter->labels, meter->event,
						       meter->parent ? meter->parent->labels : "",
						       meter->is_listed, meter->heat,
						       (json_int_t)meter->active, meter->values[0],
						       meter->values[1], meter->values[2]));
	}
	return saved;
}

static bool restore_meter(struct meters *meters, json_t *saved)
{
	struct meter meter = { 0 }, parent = { 0 };
	int family, tier, is_listed;
	json_int_t active;
	if (json_unpack(saved, "[iisssbFI[FFF]]", &family, &tier, &meter.labels, &meter.event,
			&parent.labels, &is_listed, &meter.heat, &active, &meter.values[0],
			&meter.values[1], &meter.values[2]) ||
	    family < 0 || family >= NR_FAMILIES || tier < 0 || tier >= NR_TIERS || active < 0 ||
	    !text_is_clean(meter.labels) || !text_is_clean(meter.event))
		return false;
	meter.family = parent.family = family;
	meter.tier = tier;
	meter.is_listed = is_listed;
	meter.active = active;
	if (meter.tier != TIER_RECORDING) {
		meter.parent = g_hash_table_lookup(meters->index, &parent);
		if (!meter.parent || meter.parent->tier >= meter.tier ||
		    !g_str_equal(meter.parent->event, meter.event))
			return false;
	}
	meters_find(meters, &meter);
	return true;
}

struct meters *meters_restore(json_t *saved)
{
	g_autoptr(Meters) meters = meters_new();
	for (size_t i = 0; i < json_array_size(saved); i++)
		if (!restore_meter(meters, json_array_get(saved, i)))
			return NULL;
	return json_is_array(saved) ? g_steal_pointer(&meters) : NULL;
}
