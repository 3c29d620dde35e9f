#include <inttypes.h>

#include "analyze/quality/quality.h"
#include "formats/out/diff.h"
#include "formats/out/encoders/xml_stream.h"

static void set_boolean(struct xml_stream *xml, const char *name, bool value)
{
	xml_set(xml, name, "%s", value ? "true" : "false");
}

static void write_change(struct xml_stream *xml, const char *name, const struct change *change)
{
	xml_open(xml, name);
	xml_set(xml, "before", "%.15g", change->before);
	xml_set(xml, "after", "%.15g", change->after);
	xml_set(xml, "change", "%.15g", change->change);
	xml_set(xml, "low", "%.15g", change->low);
	xml_set(xml, "high", "%.15g", change->high);
	set_boolean(xml, "significant", change->significant);
	xml_set(xml, "before_samples", "%" PRId64, change->before_cost.samples);
	xml_set(xml, "after_samples", "%" PRId64, change->after_cost.samples);
	xml_set(xml, "before_weight", "%" PRId64, change->before_cost.weight);
	xml_set(xml, "after_weight", "%" PRId64, change->after_cost.weight);
	xml_close(xml);
}

static void write_quality(struct xml_stream *xml, const struct analysis *analysis, uint32_t index)
{
	const struct event *event = &analysis->events[index];
	const struct event_quality *quality = quality_of(analysis, index);
	const struct comparison *cpu_time = &quality->audit.cpu_time;
	xml_open(xml, "quality");
	xml_set(xml, "event", "%s", event->name);
	xml_set(xml, "weight", "%" PRId64, event->total.weight);
	xml_set(xml, "lost_weight", "%" PRId64, quality->lost_weight);
	xml_set(xml, "truncated_weight", "%" PRId64, event->flaws.truncated);
	xml_set(xml, "unwind_failed_weight", "%" PRId64, event->flaws.unwind_failed);
	xml_set(xml, "unnamed_weight", "%" PRId64, event->flaws.unnamed);
	xml_set(xml, "audit", "%s", audit_verdict_name(quality->audit.verdict));
	if (cpu_time->is_made) {
		xml_set(xml, "cpu_time_counted", "%" PRId64, cpu_time->counted);
		xml_set(xml, "cpu_time_unaccounted", "%" PRId64, cpu_time->unaccounted);
	}
	xml_close(xml);
}

static void write_side(struct xml_stream *xml, const char *name, const struct analysis *analysis)
{
	const struct quality *quality = &analysis->quality;
	xml_open(xml, name);
	xml_set(xml, "duration", "%" PRId64, analysis->duration);
	set_boolean(xml, "complete", quality->complete);
	xml_set(xml, "lost", "%" PRId64, quality->lost);
	xml_set(xml, "truncated", "%" PRId64, quality->truncated);
	xml_set(xml, "unwind_failed", "%" PRId64, quality->unwind_failed);
	xml_set(xml, "unnamed", "%" PRId64, quality->unnamed);
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		write_quality(xml, analysis, i);
	xml_close(xml);
}

static void write_event(struct xml_stream *xml, const struct diff_event *event)
{
	xml_open(xml, "event");
	xml_set(xml, "name", "%s", event->name);
	xml_set(xml, "unit", "%s", event->unit);
	set_boolean(xml, "sampled", event->sampled);
	xml_set(xml, "basis", "%s", diff_basis_name(event->basis));
	if (event->nr_steady)
		xml_set(xml, "steady_ratio", "%.15g", event->steady_ratio);
	write_change(xml, "overall", &event->overall);
	for (const struct diff_row *row = event->rows; row < event->rows + event->nr_rows; row++) {
		xml_open(xml, "function");
		xml_set(xml, "name", "%s", row->function->name);
		if (*row->function->place)
			xml_set(xml, "place", "%s", row->function->place);
		xml_set(xml, "verdict", "%s", diff_verdict_name(row->verdict));
		for (guint i = 0; i < row->objects->len; i++) {
			xml_open(xml, "object");
			xml_text(xml, row->objects->pdata[i]);
			xml_close(xml);
		}
		write_change(xml, "self", &row->plain_self);
		if (event->has_total)
			write_change(xml, "total", &row->plain_total);
		if (event->basis == BASIS_STEADY)
			write_change(xml, "scaled_self", &row->self);
		if (event->basis == BASIS_STEADY && event->has_total)
			write_change(xml, "scaled_total", &row->total);
		xml_close(xml);
	}
	xml_close(xml);
}

bool diff_write_xml(const struct diff *diff, FILE *out, GError **error)
{
	struct xml_stream xml = xml_stream_start(out);
	xml_open(&xml, "diff");
	xml_set(&xml, "schema", "opar.diff/1");
	xml_set(&xml, "scale", "%s", diff->options.basis == BASIS_ABSOLUTE ? "absolute" : "share");
	xml_set(&xml, "confidence", "%.15g", diff->options.confidence);
	xml_set(&xml, "before_runs", "%u", diff->nr_runs[BEFORE]);
	xml_set(&xml, "after_runs", "%u", diff->nr_runs[AFTER]);
	write_side(&xml, "before", diff->before);
	write_side(&xml, "after", diff->after);
	for (uint32_t i = 0; i < diff->nr_events; i++)
		write_event(&xml, &diff->events[i]);
	for (uint32_t i = 0; i < diff->nr_totals; i++) {
		xml_open(&xml, "whole");
		xml_set(&xml, "name", "%s", diff->totals[i].name);
		xml_set(&xml, "unit", "%s", diff->totals[i].unit);
		write_change(&xml, "overall", &diff->totals[i].change);
		xml_close(&xml);
	}
	return xml_stream_finish(&xml, error);
}
