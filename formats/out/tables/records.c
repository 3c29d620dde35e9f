#include "formats/out/tables/records.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "analyze/labels.h"
#include "analyze/recording_ids.h"
#include "analyze/tally/tally.h"
#include "base/error.h"
#include "base/quantity.h"

#define DEFAULT_BUCKET_SIZE (10 * SECOND)
#define BATCH_SIZE 32
#define MOST_CROSSINGS 20000000

const char *const record_field_names[NR_RECORD_FIELDS] = {
	"time",	 "host",     "labels", "process", "pid",  "thread",  "event",  "unit",
	"stack", "function", "object", "file",	  "line", "samples", "weight", "recording",
};

// Neighbouring rows mostly share their time and labels, so the last of each is kept.
struct recent {
	int64_t bucket;
	char time[64];
	uint32_t source, labels, cgroup;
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
		quantity_text date;
		size_t length =
			g_strlcpy(recent->time, quantity_date(date, bucket), sizeof(recent->time)) -
			1;
		if (with_fraction)
			g_snprintf(recent->time + length, sizeof(recent->time) - length, ".%09dZ",
				   (int)(bucket % SECOND));
		recent->bucket = bucket;
	}
	return text_field(recent->time);
}

static struct field labels_field(const struct analysis *analysis, struct recent *recent,
				 const struct tally_key *row, uint32_t cgroup)
{
	if (!recent->json || row->source != recent->source || row->labels != recent->labels ||
	    cgroup != recent->cgroup) {
		g_autoptr(GArray) labels = labels_gather(analysis, row->source, row->labels);
		labels_add_tenants(analysis, row->thread, labels);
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
		recent->cgroup = cgroup;
	}
	return (struct field){ FIELD_JSON, recent->json };
}

// A row's texts lie all over memory. In so short a loop, the waits for them overlap.
static void prefetch_batch(const struct tally *tally, const struct path_speller *speller,
			   uint32_t first)
{
	const struct paths *paths = speller->paths;
	uint32_t end = MIN(first + BATCH_SIZE, tally->nr_rows);
	for (uint32_t id = first; id < end; id++)
		__builtin_prefetch(
			paths->analysis
				->routines[paths_node(paths, tally->cells[id].key.stack)->step]
				.name);
	for (uint32_t id = first; id < end; id++)
		path_speller_prefetch(speller, tally->cells[id].key.stack);
}

bool records_write(const struct analysis *analysis, const struct export_options *options,
		   record_write_fn write, FILE *out, GError **error)
{
	const struct profile *profile = analysis->profile;
	int64_t bucket_size = options->bucket_size ?: DEFAULT_BUCKET_SIZE;
	g_auto(Paths) paths;
	paths_init(&paths, analysis, STEP_ROUTINE);
	// Samples that would read the same are one row, whatever their addresses and thread ids.
	struct cell_options wanted = {
		.split = TALLY_SOURCE | TALLY_LABELS | TALLY_THREAD_NAME | TALLY_LINE | TALLY_DATED,
		.paths = &paths,
		.bucket_size = bucket_size,
		.most_crossings = MOST_CROSSINGS,
	};
	g_autoptr(Tally) tally = tally_build_cells(analysis, &wanted);
	if (!tally)
		return fail(error, ERROR_LIMIT,
			    "waits would be cut into more parts than the limit of %d; give a "
			    "longer --bucket, or select less",
			    MOST_CROSSINGS);
	g_auto(PathSpeller) speller;
	path_speller_init(&speller, &paths, ';', true);
	g_autoptr(GPtrArray) recordings = recording_ids_make(profile);
	struct recent recent = { BUCKET_UNTIMED };
	for (uint32_t id = 0; id < tally->nr_rows; id++) {
		if (id % BATCH_SIZE == 0)
			prefetch_batch(tally, &speller, id);
		const struct tally_cell *cell = &tally->cells[id];
		const struct tally_key *row = &cell->key;
		struct cost cost = tally->costs[id];
		uint32_t process_id = profile_thread(profile, row->thread)->process;
		const struct process *process = profile_process(profile, process_id);
		const struct routine *leaf =
			&analysis->routines[paths_node(&paths, row->stack)->step];
		struct field fields[NR_RECORD_FIELDS] = {
			time_field(&recent, cell->bucket, bucket_size % SECOND),
			text_field(analysis_text(analysis,
						 profile_source(profile, row->source)->host)),
			labels_field(analysis, &recent, row, process->cgroup),
			text_field(analysis_text(analysis, process->name)),
			number_field(process->pid, process_id && process->pid != NUMBER_UNKNOWN),
			text_field(analysis_command(analysis, row->thread)),
			text_field(analysis->events[cell->event].name),
			text_field(analysis->events[cell->event].unit),
			text_field(path_spell(&speller, row->stack)),
			text_field(leaf->name),
			text_field(leaf->object_path),
			text_field(analysis_text(analysis, cell->file)),
			number_field(cell->line, cell->line),
			number_field(cost.samples, true),
			number_field(cost.weight, true),
			text_field(g_ptr_array_index(recordings, row->source)),
		};
		write(out, fields);
	}
	free(recent.json);
	return true;
}
