#include "formats/out/diff.h"
#include "formats/out/documents/json_facts.h"

static json_t *change_json(const struct change *change)
{
	return json_pack("{sf sf sf sf sf sb sI sI sI sI}", "before", change->before, "after",
			 change->after, "change", change->change, "low", change->low, "high",
			 change->high, "significant", change->significant, "before_samples",
			 (json_int_t)change->before_cost.samples, "after_samples",
			 (json_int_t)change->after_cost.samples, "before_weight",
			 (json_int_t)change->before_cost.weight, "after_weight",
			 (json_int_t)change->after_cost.weight);
}

static json_t *row_json(const struct diff_event *event, const struct diff_row *row)
{
	const char *place = row->function->place;
	json_t *scaled = NULL;
	if (event->basis == BASIS_STEADY)
		scaled = json_pack("{so so*}", "self", change_json(&row->self), "total",
				   event->has_total ? change_json(&row->total) : NULL);
	return json_pack("{ss ss ss* so ss so so* so*}", "name", row->function->name, "label",
			 row->function->label, "place", *place ? place : NULL, "objects",
			 json_strings(row->objects), "verdict", diff_verdict_name(row->verdict),
			 "self", change_json(&row->plain_self), "total",
			 event->has_total ? change_json(&row->plain_total) : NULL, "scaled",
			 scaled);
}

static json_t *basis_json(const struct diff *diff, const struct diff_event *event)
{
	g_autofree char *description = diff_describe_basis(diff, event);
	return json_pack("{ss ss sI so* sf}", "kind", diff_basis_name(event->basis), "description",
			 description, "steady_functions", (json_int_t)event->nr_steady,
			 "steady_ratio", event->nr_steady ? json_real(event->steady_ratio) : NULL,
			 "share_factor", event->share_factor);
}

static void write_side(struct json_stream *stream, const char *key, const struct analysis *analysis)
{
	json_stream_open_object(stream, key);
	json_write_facts(stream, analysis);
	json_stream_close(stream);
}

void diff_write_json(const struct diff *diff, FILE *out)
{
	struct json_stream stream = json_stream_start(out, "opar.diff/1");
	json_stream_put(&stream, "scale",
			json_string(diff->options.basis == BASIS_ABSOLUTE ? "absolute" : "share"));
	json_stream_put(&stream, "confidence", json_real(diff->options.confidence));
	write_side(&stream, "before", diff->before);
	write_side(&stream, "after", diff->after);

	json_stream_put(&stream, "before_runs", json_integer(diff->nr_runs[BEFORE]));
	json_stream_put(&stream, "after_runs", json_integer(diff->nr_runs[AFTER]));
	json_stream_open_array(&stream, "totals");
	for (const struct diff_total *total = diff->totals; total < diff->totals + diff->nr_totals;
	     total++)
		json_stream_put(&stream, NULL,
				json_pack("{ss ss so}", "name", total->name, "unit", total->unit,
					  "overall", change_json(&total->change)));
	json_stream_close(&stream);

	json_stream_open_array(&stream, "events");
	for (const struct diff_event *event = diff->events; event < diff->events + diff->nr_events;
	     event++) {
		json_stream_open_object(&stream, NULL);
		json_stream_put(&stream, "name", json_string(event->name));
		json_stream_put(&stream, "unit", json_string(event->unit));
		json_stream_put(&stream, "sampled", json_boolean(event->sampled));
		json_stream_put(&stream, "overall", change_json(&event->overall));
		json_stream_put(&stream, "basis", basis_json(diff, event));
		json_stream_open_array(&stream, "functions");
		for (uint32_t i = 0; i < event->nr_rows; i++)
			json_stream_put(&stream, NULL, row_json(event, &event->rows[i]));
		json_stream_close(&stream);
		json_stream_close(&stream);
	}
	json_stream_close(&stream);
	json_stream_close(&stream);
}
