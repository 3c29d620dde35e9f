#include "analyze/rewrite/cut.h"

#include <math.h>

#include "analyze/analysis.h"
#include "archive/model/levels.h"
#include "archive/model/profile_copy.h"
#include "archive/model/recorded.h"
#include "base/error.h"

/** An audit row that an end of the range runs through. */
struct edge {
	uint32_t audit;
	double all, kept; // the weight of its stretch's samples
};

struct series_cut {
	GArray *edges;	       // or NULL
	int64_t earlier_doubt; // of the audit rows before the range
	bool keeps_history;
};

struct cutter {
	struct profile *profile;
	const struct date_range *dates;
	struct series_cut *series; // by id
	bool *is_needed[NR_TABLES];
};

/** The part of a stretch of @source's time that is in the range. An instant lasts 1. */
static struct overlap overlap_of(const struct cutter *cutter, uint32_t source, int64_t start,
				 int64_t duration)
{
	struct selected_range range = { cutter->dates->since ?: INT64_MIN,
					cutter->dates->until ? cutter->dates->until - 1
							     : INT64_MAX };
	return range_overlap(&range,
			     (uint64_t)profile_source(cutter->profile, source)->start_time + start,
			     MAX(duration, 1));
}

static bool clip(const struct cutter *cutter, uint32_t source, int64_t *start, int64_t *duration)
{
	struct overlap part = overlap_of(cutter, source, *start, *duration);
	*start = (uint64_t)*start + part.from;
	*duration = MIN(*duration, part.to - part.from);
	return part.from < part.to;
}

static void survey_audits(struct cutter *cutter)
{
	profile_for_each(cutter->profile, TABLE_AUDIT, id) {
		const struct audit *row = profile_audit(cutter->profile, id);
		struct series_cut *series = &cutter->series[row->series];
		uint32_t source = profile_series(cutter->profile, row->series)->source;
		struct overlap part = overlap_of(cutter, source, row->start, row->duration);
		if (part.from == part.to && part.from)
			series->earlier_doubt = (uint64_t)series->earlier_doubt + row->doubt;
		if (part.from == part.to || part.to - part.from >= row->duration)
			continue;
		series->edges = series->edges ?: g_array_new(false, false, sizeof(struct edge));
		g_array_append_vals(series->edges, &(struct edge){ id }, 1);
	}
}

static void weigh_at_edges(const struct cutter *cutter, const struct sample *sample, bool is_kept)
{
	GArray *edges = cutter->series[sample->series].edges;
	for (guint i = 0; edges && i < edges->len; i++) {
		struct edge *edge = &g_array_index(edges, struct edge, i);
		const struct audit *row = profile_audit(cutter->profile, edge->audit);
		if ((uint64_t)sample->time - row->start >= (uint64_t)row->duration)
			continue;
		edge->all += (double)sample->values[0];
		edge->kept += is_kept ? (double)sample->values[0] : 0;
	}
}

// As a selection does: a wait keeps the part of its weight, and its count is where it begins.
static void cut_sample(struct cutter *cutter, struct sample sample, uint32_t nr_values)
{
	uint32_t source = profile_series(cutter->profile, sample.series)->source;
	struct overlap part = overlap_of(cutter, source, sample.time, sample.duration);
	bool is_in = part.from < part.to;
	weigh_at_edges(cutter, &sample, is_in);
	if (!is_in && !(part.from && cutter->series[sample.series].keeps_history &&
			cutter->is_needed[TABLE_SOURCE][source]))
		return;
	int64_t values[LIMIT_SERIES_VALUES];
	if (is_in && sample.duration > 0) {
		for (uint32_t i = 0; i < nr_values; i++)
			values[i] = amount_between(sample.values[i], sample.duration, part.from,
						   part.to);
		sample.values = values;
		sample.count = part.from ? 0 : sample.count;
		clip(cutter, source, &sample.time, &sample.duration);
	}
	cutter->is_needed[TABLE_SOURCE][source] = true;
	cutter->is_needed[TABLE_STACK][sample.stack] = true;
	cutter->is_needed[TABLE_THREAD][sample.thread] = true;
	profile_add_sample(cutter->profile, &sample);
}

static bool cut_samples(struct cutter *cutter, GError **error)
{
	struct profile *profile = cutter->profile;
	struct sample_log all = profile->samples;
	profile->samples = (struct sample_log){ 0 };
	uint32_t undated = 0;
	struct sample_reader reader;
	for (sample_reader_init(&reader, &all); !undated && sample_reader_next(&reader);) {
		uint32_t source = profile_series(profile, reader.sample.series)->source;
		if (reader.sample.has & SAMPLE_HAS_TIME &&
		    profile_source(profile, source)->start_time)
			cut_sample(cutter, reader.sample, reader.nr_values);
		else
			undated = source + 1;
	}
	sample_log_clear(&all);
	if (!undated && profile_len(profile, TABLE_ARC) > 1)
		undated = profile_series(profile, profile_arc(profile, 1)->series)->source + 1;
	return !undated || profile_refuse_undated(profile, undated - 1, error);
}

static void find_watching_sources(struct cutter *cutter)
{
	profile_for_each(cutter->profile, TABLE_SPAN, id) {
		struct span span = *profile_span(cutter->profile, id);
		cutter->is_needed[TABLE_SOURCE][span.source] |=
			clip(cutter, span.source, &span.start, &span.duration);
	}
}

/** A counter's reading cannot be divided. */
static bool is_within(const struct cutter *cutter, const struct counter *counter)
{
	uint32_t source = profile_series(cutter->profile, counter->series)->source;
	struct overlap part = overlap_of(cutter, source, counter->start, counter->duration);
	return cutter->is_needed[TABLE_SOURCE][source] &&
	       part.to - part.from == MAX(counter->duration, 1);
}

static void find_referents(struct cutter *cutter)
{
	const struct profile *profile = cutter->profile;
	bool **is_needed = cutter->is_needed;
	profile_for_each(profile, TABLE_COUNTER, id)
		is_needed[TABLE_THREAD][profile_counter(profile, id)->thread] |=
			is_within(cutter, profile_counter(profile, id));
	for (uint32_t id = profile_len(profile, TABLE_STACK) - 1; id; id--) {
		const struct stack *node = profile_stack(profile, id);
		is_needed[TABLE_STACK][node->parent] |= is_needed[TABLE_STACK][id];
		is_needed[TABLE_FRAME][node->frame] |= is_needed[TABLE_STACK][id];
	}
	profile_for_each(profile, TABLE_FRAME, id)
		is_needed[TABLE_OBJECT][profile_frame(profile, id)->object] |=
			is_needed[TABLE_FRAME][id];
	profile_for_each(profile, TABLE_THREAD, id)
		is_needed[TABLE_PROCESS][profile_thread(profile, id)->process] |=
			is_needed[TABLE_THREAD][id];
	profile_for_each(profile, TABLE_PROCESS, id) {
		const struct process *process = profile_process(profile, id);
		is_needed[TABLE_OBJECT][process->executable] |= is_needed[TABLE_PROCESS][id];
		is_needed[TABLE_SOURCE][process->source] |= is_needed[TABLE_PROCESS][id];
	}
}

// The kernel's count is not known at an edge. It is divided as the stretch's samples are, so that
// the part disagrees with its samples as much as the whole did.
static bool cut_audit(struct cutter *cutter, uint32_t id, struct audit *row)
{
	struct series_cut *series = &cutter->series[row->series];
	uint32_t source = profile_series(cutter->profile, row->series)->source;
	int64_t whole = row->duration;
	if (!cutter->is_needed[TABLE_SOURCE][source] ||
	    !clip(cutter, source, &row->start, &row->duration))
		return false;
	// The rows so far add up to the doubt at the start, which the later ones take back.
	row->doubt = (uint64_t)row->doubt + 2 * (uint64_t)MAX(series->earlier_doubt, 0);
	series->earlier_doubt = 0;
	for (guint i = 0; series->edges && i < series->edges->len; i++) {
		const struct edge *edge = &g_array_index(series->edges, struct edge, i);
		if (edge->audit != id)
			continue;
		double share = edge->all > 0 ? CLAMP(edge->kept / edge->all, 0, 1)
					     : (double)row->duration / (double)whole;
		int64_t *amounts[] = { &row->cpu_time, &row->kernel_time, &row->stolen,
				       &row->followed, &row->running,	  &row->count };
		for (size_t j = 0; share < 1 && j < G_N_ELEMENTS(amounts); j++)
			*amounts[j] = llround((double)*amounts[j] * share);
	}
	return true;
}

static bool cut_gap(const struct cutter *cutter, struct gap *gap)
{
	int64_t whole = MAX(gap->duration, 1);
	struct overlap part = overlap_of(cutter, gap->source, gap->start, whole);
	gap->amount = amount_between(gap->amount, whole, whole - part.to, whole - part.from);
	return cutter->is_needed[TABLE_SOURCE][gap->source] && gap->amount &&
	       clip(cutter, gap->source, &gap->start, &gap->duration);
}

static bool edit_cut(struct profile *from, enum table_id table, uint32_t id, void *row, void *user)
{
	struct cutter *cutter = user;
	const bool *sources = cutter->is_needed[TABLE_SOURCE];
	const bool *objects = cutter->is_needed[TABLE_OBJECT];
	struct span *span = row;
	switch (table) {
	case TABLE_SOURCE:
	case TABLE_OBJECT:
	case TABLE_FRAME:
	case TABLE_STACK:
	case TABLE_PROCESS:
	case TABLE_THREAD:
		return cutter->is_needed[table][id];
	case TABLE_SPAN:
		return clip(cutter, span->source, &span->start, &span->duration);
	case TABLE_REMARK:
		return !profile_remark(from, id)->source ||
		       sources[profile_remark(from, id)->source];
	case TABLE_SERIES:
		return sources[profile_series(from, id)->source];
	case TABLE_LOAD_SEGMENT:
		return objects[profile_load_segment(from, id)->object];
	case TABLE_VERDICT:
		return objects[profile_verdict(from, id)->object];
	case TABLE_LINK:
		return objects[profile_link(from, id)->object];
	case TABLE_CHECKSUM:
		return objects[profile_checksum(from, id)->object];
	case TABLE_SYMBOL:
		return objects[profile_symbol(from, id)->object];
	case TABLE_COUNTER:
		return is_within(cutter, row);
	case TABLE_GAP:
		return cut_gap(cutter, row);
	case TABLE_AUDIT:
		return cut_audit(cutter, id, row);
	default:
		return true;
	}
}

static struct profile *cut(struct cutter *cutter, GError **error)
{
	struct profile *profile = cutter->profile;
	g_autoptr(GArray) recorded = profile_recorded(profile, NULL, 0);
	// What is alive in the range is the sum of a ledger's entries since it was opened.
	profile_for_each(profile, TABLE_SERIES, id)
		cutter->series[id].keeps_history = level_piece_of(profile, id).ledger;
	find_watching_sources(cutter);
	survey_audits(cutter);
	if (!cut_samples(cutter, error))
		return NULL;
	g_autofree char *miss = date_range_explain_miss(cutter->dates, recorded);
	if (miss && !profile->samples.len)
		return fail_null(error, ERROR_NOT_FOUND, "%s", miss);
	find_referents(cutter);
	struct profile *part = profile_new();
	profile_copy(part, profile, edit_cut, cutter);
	return part;
}

struct profile *profile_cut(struct profile *profile, const struct date_range *range, GError **error)
{
	g_autofree struct series_cut *series =
		g_new0(struct series_cut, profile_len(profile, TABLE_SERIES));
	struct cutter cutter = { profile, range, series };
	for (enum table_id table = 0; table < NR_TABLES; table++)
		cutter.is_needed[table] = g_new0(bool, profile_len(profile, table));
	struct profile *part = cut(&cutter, error);
	for (enum table_id table = 0; table < NR_TABLES; table++)
		g_free(cutter.is_needed[table]);
	profile_for_each(profile, TABLE_SERIES, id)
		g_clear_pointer(&series[id].edges, g_array_unref);
	return part;
}
