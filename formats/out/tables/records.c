#include "formats/out/tables/records.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <time.h>

#include "analyze/sums/labels.h"
#include "analyze/sums/recording_ids.h"
#include "analyze/views/flat_rows.h"
#include "base/quantity.h"

#define DEFAULT_BUCKET_SIZE (10 * NS_PER_SECOND)
#define BATCH_SIZE 32

const char *const record_field_names[NR_RECORD_FIELDS] = {
	"time",	 "host",     "labels", "process", "pid",  "thread",  "event",  "unit",
	"stack", "function", "object", "file",	  "line", "samples", "weight", "recording",
};

// Neighbouring rows mostly share their time and labels, so the last of each is kept.
struct recent {
	int64_t bucket;
	char time[64];
	uint32_t source, labels;
	char *json;
};

static struct field text_field(const char *text)
{
	return (struct field){ FIELD_TEXT, text };
}

static struct field number_field(int64_t number, bool known)
{
	return (struct field){ known ? FIELD_NUMBER : FIELD_NULL, .number = number };
}

static struct field time_field(struct recent *recent, int64_t bucket, bool with_fraction)
{
	if (bucket == BUCKET_UNTIMED)
		return (struct field){ FIELD_NULL };
	if (bucket != recent->bucket) {
		struct tm parts;
		gmtime_r(&(time_t){ bucket / NS_PER_SECOND }, &parts);
		size_t length = strftime(recent->time, sizeof(recent->time), "%FT%TZ", &parts) - 1;
		if (with_fraction)
			g_snprintf(recent->time + length, sizeof(recent->time) - length, ".%09dZ",
				   (int)(bucket % NS_PER_SECOND));
		recent->bucket = bucket;
	}
	return text_field(recent->time);
}

static struct field labels_field(const struct analysis *analysis, struct recent *recent,
				 const struct flat_row *row)
{
	if (!recent->json || row->source != recent->source || row->labels != recent->labels) {
		g_autoptr(GArray) labels = labels_gather(analysis, row->source, row->labels);
		json_auto_t *object = json_object();
		for (guint i = 0; i < labels->len; i++) {
			const struct label_text *label =
				&g_array_index(labels, struct label_text, i);
			json_object_set_new(object, label->key, json_string(label->value));
		}
		free(recent->json);
		recent->json = json_dumps(object, JSON_COMPACT);
		recent->source = row->source;
		recent->labels = row->labels;
	}
	return (struct field){ FIELD_JSON, recent->json };
}

// A row's texts lie all over memory. In so short a loop, the waits for them overlap.
static void prefetch_batch(const struct analysis *analysis, const struct flat_rows *rows,
			   const struct path_speller *speller, uint32_t first)
{
	for (uint32_t id = first; id < MIN(first + BATCH_SIZE, rows->rows.len); id++) {
		const struct flat_row *row = table_row(&rows->rows, id);
		__builtin_prefetch(
			analysis->routines[paths_node(&rows->paths, row->path)->step].name);
	}
	for (uint32_t id = first; id < MIN(first + BATCH_SIZE, rows->rows.len); id++)
		path_speller_prefetch(speller,
				      ((const struct flat_row *)table_row(&rows->rows, id))->path);
}

bool records_write(const struct analysis *analysis, const struct export_options *options,
		   record_write_fn write, FILE *out, GError **error)
{
	const struct profile *profile = analysis->profile;
	int64_t bucket_size = options->bucket_size ?: DEFAULT_BUCKET_SIZE;
	g_auto(FlatRows) rows;
	if (!flat_rows_init(&rows, analysis, bucket_size, error))
		return false;
	g_auto(PathSpeller) speller;
	path_speller_init(&speller, &rows.paths, ';', true);
	g_autoptr(GPtrArray) recordings = recording_ids_make(profile);
	struct recent recent = { BUCKET_UNTIMED };
	for (uint32_t id = 1; id < rows.rows.len; id++) {
		if (id % BATCH_SIZE == 0)
			prefetch_batch(analysis, &rows, &speller, id);
		const struct flat_row *row = table_row(&rows.rows, id);
		struct cost cost = g_array_index(rows.costs, struct cost, id);
		uint32_t process_id = profile_thread(profile, row->thread)->process;
		const struct process *process = profile_process(profile, process_id);
		const struct routine *leaf =
			&analysis->routines[paths_node(&rows.paths, row->path)->step];
		struct field fields[NR_RECORD_FIELDS] = {
			time_field(&recent, row->bucket, bucket_size % NS_PER_SECOND),
			text_field(analysis_text(analysis,
						 profile_source(profile, row->source)->host)),
			labels_field(analysis, &recent, row),
			text_field(analysis_text(analysis, process->name)),
			number_field(process->pid, process_id && process->pid != NUMBER_UNKNOWN),
			text_field(analysis_command(analysis, row->thread)),
			text_field(analysis->events[row->event].name),
			text_field(analysis->events[row->event].unit),
			text_field(path_spell(&speller, row->path)),
			text_field(leaf->name),
			text_field(leaf->object_path),
			text_field(analysis_text(analysis, row->file)),
			number_field(row->line, row->line),
			number_field(cost.samples, true),
			number_field(cost.weight, true),
			text_field(g_ptr_array_index(recordings, row->source)),
		};
		write(out, fields);
	}
	free(recent.json);
	return true;
}
