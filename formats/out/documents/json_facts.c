#include "formats/out/documents/json_facts.h"

#include "analyze/labels.h"
#include "analyze/quality/quality.h"
#include "analyze/views/inventory.h"
#include "base/quantity.h"

void json_set_known(json_t *object, const char *key, const char *text)
{
	if (*text)
		json_object_set_new(object, key, json_string(text));
}

void json_set_costs(json_t *object, const char *key, const struct analysis *analysis,
		    const struct cost *costs)
{
	json_t *samples = json_array(), *weights = json_array();
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		json_array_append_new(samples, json_integer(costs[i].samples));
		json_array_append_new(weights, json_integer(costs[i].weight));
	}
	g_autofree char *weight_key = g_strconcat(key, "_weight", NULL);
	json_object_set_new(object, key, samples);
	json_object_set_new(object, weight_key, weights);
}

json_t *json_routine(const struct routine *routine)
{
	return json_pack("{ss ss ss sI}", "name", routine->name, "object",
			 *routine->object_path ? routine->object_path : "[unknown]", "file",
			 routine->file, "line", (json_int_t)routine->line);
}

static json_t *source_json(const struct analysis *analysis, const struct source *source)
{
	json_t *object = json_object();
	json_set_known(object, "target", analysis_text(analysis, source->target));
	json_set_known(object, "host", analysis_text(analysis, source->host));
	json_set_known(object, "architecture", analysis_text(analysis, source->architecture));
	json_set_known(object, "kernel", analysis_text(analysis, source->kernel));
	json_set_known(object, "cpu_model", analysis_text(analysis, source->cpu_model));
	json_set_known(object, "tool", analysis_text(analysis, source->tool));
	g_autoptr(GArray) attributes = labels_list(analysis, source->attributes);
	json_set_known(object, "sampler", labels_find(attributes, "sampler") ?: "");
	quantity_text date;
	json_set_known(object, "start",
		       source->start_time ? quantity_date(date, source->start_time) : "");
	g_autoptr(GArray) labels = labels_list(analysis, source->labels);
	json_t *pairs = json_object();
	for (guint i = 0; i < labels->len; i++) {
		const struct label_text *label = &g_array_index(labels, struct label_text, i);
		json_object_set_new(pairs, label->key, json_string(label->value));
	}
	json_object_set_new(object, "labels", pairs);
	return object;
}

static void set_comparison(json_t *object, const char *key, const struct comparison *comparison)
{
	if (comparison->is_made)
		json_object_set_new(object, key,
				    json_pack("{sI sI sI}", "counted",
					      (json_int_t)comparison->counted, "sampled",
					      (json_int_t)comparison->sampled, "unaccounted",
					      (json_int_t)comparison->unaccounted));
}

static json_t *audit_json(const struct analysis *analysis, uint32_t index)
{
	const struct event_audit *audit = &quality_of(analysis, index)->audit;
	json_t *causes = json_array();
	for (unsigned cause = 1; cause <= audit->causes; cause <<= 1)
		if (audit->causes & cause)
			json_array_append_new(causes, json_string(audit_cause_name(cause)));
	json_t *object = json_pack("{ss so}", "verdict", audit_verdict_name(audit->verdict),
				   "causes", causes);
	set_comparison(object, "cpu_time", &audit->cpu_time);
	set_comparison(object, "count", &audit->count);
	if (audit->other_mode)
		json_object_set_new(object, "other_mode", json_integer(audit->other_mode));
	g_autofree char *text = quality_describe_audit(analysis, index);
	json_set_known(object, "text", text ?: "");
	return object;
}

static json_t *event_quality_json(const struct analysis *analysis, uint32_t index)
{
	const struct event_quality *quality = quality_of(analysis, index);
	const struct flaws *flaws = &analysis->events[index].flaws;
	json_t *object = json_pack(
		"{ss sI sI sI sI sI sI sf so}", "headline", quality_headline(analysis, index),
		"truncated_weight", (json_int_t)flaws->truncated, "unwind_failed_weight",
		(json_int_t)flaws->unwind_failed, "unnamed_weight", (json_int_t)flaws->unnamed,
		"throttled", (json_int_t)quality->throttled, "lost", (json_int_t)quality->lost,
		"lost_weight", (json_int_t)quality->lost_weight, "lost_percent",
		quality_lost_percent(quality), "audit", audit_json(analysis, index));
	if (quality->margin)
		json_object_set_new(object, "margin", json_real(quality->margin));
	g_autofree char *caveat = quality_describe_margin(analysis, index);
	json_set_known(object, "caveat", caveat ?: "");
	return object;
}

static json_t *event_json(const struct analysis *analysis, uint32_t index)
{
	const struct event *event = &analysis->events[index];
	static const char *const shapes[] = {
		[SHAPE_FLAT] = "flat", [SHAPE_STACKS] = "stacks", [SHAPE_ARCS] = "arcs"
	};
	const struct series *series = profile_series(analysis->profile, event->series);
	json_t *object = json_pack("{ss ss sI sI ss}", "name", event->name, "unit", event->unit,
				   "samples", (json_int_t)event->total.samples, "weight",
				   (json_int_t)event->total.weight, "shape", shapes[event->shape]);
	if (series->frequency)
		json_object_set_new(object, "frequency", json_integer(series->frequency));
	else if (series->period && series->period <= INT64_MAX)
		json_object_set_new(object, "period", json_integer(series->period));
	json_object_set_new(object, "quality", event_quality_json(analysis, index));
	return object;
}

static json_t *quality_json(const struct analysis *analysis)
{
	const struct quality *quality = &analysis->quality;
	g_autoptr(GPtrArray) remarks =
		inventory_texts(analysis, TABLE_REMARK, offsetof(struct remark, text));
	g_autoptr(GPtrArray) losses = quality_list_losses(analysis);
	return json_pack("{sb ss sI sI sI sI sI so so}", "complete", quality->complete, "audit",
			 audit_verdict_name(quality_verdict(analysis)), "lost",
			 (json_int_t)quality->lost, "throttled", (json_int_t)quality->throttled,
			 "truncated", (json_int_t)quality->truncated, "unwind_failed",
			 (json_int_t)quality->unwind_failed, "unnamed",
			 (json_int_t)quality->unnamed, "remarks", json_strings(remarks), "warnings",
			 json_strings(losses));
}

void json_write_facts(struct json_stream *stream, const struct analysis *analysis)
{
	json_stream_open_array(stream, "sources");
	profile_for_each(analysis->profile, TABLE_SOURCE, id)
		json_stream_put(stream, NULL,
				source_json(analysis, profile_source(analysis->profile, id)));
	json_stream_close(stream);
	quantity_text date;
	if (analysis->start_time)
		json_stream_put(stream, "start",
				json_string(quantity_date(date, analysis->start_time)));
	json_stream_put(stream, "duration", json_integer(analysis->duration));
	const struct date_range *dates = &analysis->options->selection.dates;
	date_text end;
	if (dates->since)
		json_stream_put(stream, "since", json_string(date_iso(end, dates->since)));
	if (dates->until)
		json_stream_put(stream, "until", json_string(date_iso(end, dates->until)));
	json_stream_open_array(stream, "events");
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		json_stream_put(stream, NULL, event_json(analysis, i));
	json_stream_close(stream);
	json_stream_put(stream, "quality", quality_json(analysis));
}
