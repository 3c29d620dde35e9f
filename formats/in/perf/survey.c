#include "formats/in/perf/survey.h"

#include "base/hash.h"

#define TASK_NAME_LENGTH 15

struct inode {
	uint64_t number, generation;
	uint64_t time; // of its mapping
};

static char *describe_place(const struct mapping *mapping)
{
	return g_strdup_printf("%x:%x %s", mapping->major, mapping->minor, mapping->path);
}

/** The event that asked for the records of mappings, and so laid them out. */
static const struct perf_event *tracking_event(const struct perf_header *header)
{
	const struct perf_event *event = NULL;
	for (unsigned i = 0; i < header->events->len && !(event && event->attr.mmap); i++)
		event = header->events->pdata[i];
	return event;
}

static void survey_loss_total(struct perf_survey *survey, const struct record *record)
{
	const struct perf_event *tracker = tracking_event(survey->header);
	struct record_origin origin;
	if (!(tracker->attr.read_format & PERF_FORMAT_LOST) ||
	    !record_origin(record, &tracker->attr, &origin) || origin.time)
		return;
	uint64_t id = record_event_id(record, &tracker->attr);
	survey->has_loss_totals = true;
	survey->has_tracking_losses |= !id;
	for (unsigned i = 0; i < tracker->ids->len; i++)
		survey->has_tracking_losses |= g_array_index(tracker->ids, uint64_t, i) == id;
}

/** Only where the kernel's chain is all there is, and all samples are laid out alike. */
static bool wants_longest_chain(const struct perf_header *header)
{
	const struct perf_event *first = header->events->pdata[0];
	for (unsigned i = 1; i < header->events->len; i++) {
		const struct perf_event *event = header->events->pdata[i];
		if (event->attr.sample_type != first->attr.sample_type &&
		    !(event->attr.type == PERF_TYPE_SOFTWARE &&
		      event->attr.config == PERF_COUNT_SW_DUMMY))
			return false;
	}
	return first->attr.sample_type & PERF_SAMPLE_CALLCHAIN && !first->attr.sample_max_stack &&
	       !(first->attr.sample_type & PERF_SAMPLE_STACK_USER);
}

static void survey_chain(struct perf_survey *survey, const struct record *record)
{
	const struct perf_event *first = survey->header->events->pdata[0];
	struct sample_record sample;
	if (cursor_left(&record->body) <= survey->longest_chain * sizeof(uint64_t) ||
	    !sample_record_decode(record, &first->attr, &sample))
		return;
	uint16_t length = 0;
	while (!cursor_at_end(&sample.chain))
		length += cursor_u64(&sample.chain) < (uint64_t)PERF_CONTEXT_MAX;
	survey->longest_chain = MAX(survey->longest_chain, length);
}

static void survey_mapping(struct perf_survey *survey, const struct record *record, uint64_t time)
{
	struct mapping mapping;
	if (!mapping_record_decode(record, &mapping) || !mapping.inode)
		return;
	struct inode inode = { mapping.inode, mapping.inode_generation, time };
	g_autofree char *place = describe_place(&mapping);
	const struct inode *known = g_hash_table_lookup(survey->last_inodes, place);
	if (!known || known->time <= inode.time)
		g_hash_table_insert(survey->last_inodes, g_steal_pointer(&place),
				    g_memdup2(&inode, sizeof(inode)));
}

static void survey_name(struct perf_survey *survey, const struct record *record)
{
	struct cursor in = record->body;
	cursor_u64(&in); // pid and tid
	const char *name = cursor_string(&in), *command = survey->header->command;
	survey->ran_command |= name && command && !strncmp(name, command, TASK_NAME_LENGTH);
}

struct perf_survey perf_survey_start(const struct perf_header *header)
{
	return (struct perf_survey){
		.header = header,
		.last_time = header->last_sample_time,
		.wants_chains = wants_longest_chain(header),
		.last_inodes = string_map_new(g_free),
	};
}

void perf_survey_clear(struct perf_survey *survey)
{
	g_hash_table_unref(survey->last_inodes);
}

void perf_survey_add(struct perf_survey *survey, const struct record *record)
{
	if (record->type == PERF_RECORD_SAMPLE && survey->wants_chains)
		survey_chain(survey, record);
	if (record->type == PERF_RECORD_COMM)
		survey_name(survey, record);
	if (record->type == PERF_RECORD_LOST_SAMPLES)
		survey_loss_total(survey, record);
	if (record->type != PERF_RECORD_MMAP2 && record->type != PERF_RECORD_EXIT)
		return;
	struct record_origin origin;
	record_origin(record, &tracking_event(survey->header)->attr, &origin);
	survey->last_time = MAX(survey->last_time, origin.time);
	if (record->type == PERF_RECORD_MMAP2)
		survey_mapping(survey, record, origin.time);
}

bool perf_survey_saw_successor(const struct perf_survey *survey, const struct mapping *mapping)
{
	g_autofree char *place = describe_place(mapping);
	const struct inode *last = g_hash_table_lookup(survey->last_inodes, place);
	return last &&
	       (last->number != mapping->inode || (last->generation && mapping->inode_generation &&
						   last->generation != mapping->inode_generation));
}
