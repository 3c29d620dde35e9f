#include "analyze/events/balances.h"

#include "analyze/analysis_private.h"
#include "archive/model/levels.h"
#include "base/quantity.h"
#include "base/row_map.h"
#include "base/sorted.h"

#define NEVER INT64_MAX
#define WRITERS_LAG (60 * SECOND) // between recorders that are at work in one store

/** Times count from the analysis's origin. */
struct piece {
	const char *ledger; // NULL if the series is of none
	uint32_t changes;   // the series, which an opening's piece shares; 0 if that is missing
	int64_t start, end;
	int64_t replaced; // by the next piece of its ledger that counts, or NEVER
	int64_t drawn_up; // the last selected moment of it, if it is the one that is shown
	bool counts;	  // it begins in time, and its ledger reaches into the selected time
};

struct balances {
	const struct analysis *analysis;
	struct piece *pieces; // by series
	struct sample_log samples, changes;
};

struct holding {
	uint32_t series, stack, thread, labels;
};

static int64_t shifted(const struct analysis *analysis, uint32_t series, int64_t time)
{
	return series_time(&analysis->internal->series[series], time);
}

/** By source, in its own time. One that was cut before its first span has no end. */
static int64_t *find_ends(const struct profile *profile)
{
	int64_t *ends = g_new0(int64_t, profile_len(profile, TABLE_SOURCE));
	profile_for_each(profile, TABLE_SPAN, id) {
		const struct span *span = profile_span(profile, id);
		int64_t end = (uint64_t)span->start + span->duration;
		ends[span->source] = MAX(ends[span->source], end);
	}
	return ends;
}

/** Returns false if none of @piece is selected. */
static bool find_last_moment(const GArray *times, const struct piece *piece, int64_t *moment)
{
	*moment = times ? INT64_MIN : piece->end;
	for (guint i = 0; times && i < times->len; i++) {
		const struct selected_range *range =
			&g_array_index(times, struct selected_range, i);
		if (range->first <= piece->end && range->last >= piece->start)
			*moment = MAX(*moment, MIN(range->last, piece->end));
	}
	// A cut may have taken all of a piece but its series.
	return *moment != INT64_MIN && piece->start <= piece->end;
}

static int compare_pieces(const void *a, const void *b)
{
	const struct piece *one = *(struct piece *const *)a, *other = *(struct piece *const *)b;
	return strcmp(one->ledger, other->ledger)
		       ?: COMPARE(one->start, other->start) ?: COMPARE(other->changes, one->changes);
}

/** What is selected of a ledger in a store. */
struct run {
	const struct source *source;
	int64_t start;
	struct piece *last;
	bool has_labels; // that are selected
};

static bool outlasts(const struct run *later, const struct run *run)
{
	if (later->source->host != run->source->host || later->has_labels < run->has_labels ||
	    later->last->drawn_up <= run->last->end)
		return false;
	return (uint64_t)later->last->drawn_up - run->last->end > WRITERS_LAG ||
	       (later->source->target == run->source->target && later->start > run->last->end);
}

/** Otherwise a service would seem to hold what it had before each of its restarts. */
static void end_past_runs(const struct analysis *analysis, const GPtrArray *pieces)
{
	g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct run));
	int64_t start = NEVER;
	for (guint i = 0; i < pieces->len; i++) {
		struct piece *piece = pieces->pdata[i];
		if (!piece->counts || !piece->changes)
			continue;
		start = MIN(start, piece->start);
		if (piece->replaced != NEVER)
			continue;
		const struct series_view *view = &analysis->internal->series[piece->changes];
		struct run run = { profile_source(analysis->profile, view->source), start, piece,
				   view->source_labels_pass };
		if (view->selected && level_piece_of(analysis->profile, piece->changes).is_of_store)
			g_array_append_val(found, run);
		start = NEVER;
	}
	const struct run *runs = (const void *)found->data;
	for (guint i = 0; i < found->len; i++)
		for (guint j = 0; j < found->len && runs[i].last->replaced == NEVER; j++)
			if (outlasts(&runs[j], &runs[i]))
				runs[i].last->replaced = runs[i].last->end + 1;
}

/** Goes back in time, so that the first piece of a ledger to be selected is the one shown. */
static void chain_pieces(const struct analysis *analysis, GPtrArray *pieces)
{
	g_ptr_array_sort(pieces, compare_pieces);
	const struct piece *next = NULL;
	for (guint i = pieces->len; i--;) {
		struct piece *piece = pieces->pdata[i];
		if (next && !g_str_equal(next->ledger, piece->ledger))
			next = NULL;
		piece->replaced = next ? next->start : NEVER;
		piece->counts =
			next || (piece->changes && find_last_moment(analysis->internal->times,
								    piece, &piece->drawn_up));
		if (piece->counts && piece->changes)
			next = piece;
	}
	end_past_runs(analysis, pieces);
	// An opening is sorted just after the changes of its piece.
	for (guint i = 1; i < pieces->len; i++) {
		struct piece *piece = pieces->pdata[i], *before = pieces->pdata[i - 1];
		if (!piece->changes && before->start == piece->start &&
		    g_str_equal(before->ledger, piece->ledger))
			*piece = *before;
	}
}

/** Returns whether there are any. */
static bool find_pieces(struct balances *balances)
{
	const struct analysis *analysis = balances->analysis;
	const struct profile *profile = analysis->profile;
	g_autofree int64_t *ends = find_ends(profile);
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	profile_for_each(profile, TABLE_SERIES, id) {
		struct level_piece stored = level_piece_of(profile, id);
		if (!stored.ledger)
			continue;
		int64_t end = MAX(ends[profile_series(profile, id)->source], 1) - 1;
		balances->pieces[id] = (struct piece){ stored.ledger, stored.is_opening ? 0 : id,
						       shifted(analysis, id, stored.since),
						       shifted(analysis, id, end) };
		g_ptr_array_add(found, &balances->pieces[id]);
	}
	chain_pieces(analysis, found);
	return found->len;
}

static void negate(struct sample *change, int64_t *values)
{
	change->count = -(uint64_t)change->count;
	for (uint32_t i = 0; i < LIMIT_SERIES_VALUES; i++)
		values[i] = -(uint64_t)values[i];
}

static void read_changes(const struct balances *balances, bool last_pieces_only,
			 void (*take)(const struct sample *change, void *user), void *user)
{
	const struct analysis *analysis = balances->analysis;
	struct sample_reader reader;
	for (sample_reader_init(&reader, &analysis->profile->samples);
	     sample_reader_next(&reader);) {
		struct sample change = reader.sample;
		const struct piece *piece = &balances->pieces[change.series];
		bool is_last = piece->replaced == NEVER;
		if (!piece->counts || !piece->changes || (last_pieces_only && !is_last))
			continue;
		if (is_last && piece->drawn_up < piece->end &&
		    shifted(analysis, change.series, change.time) > piece->drawn_up)
			continue;
		int64_t values[LIMIT_SERIES_VALUES] = { 0 };
		change.values = memcpy(values, change.values, reader.nr_values * sizeof(*values));
		change.count = values[0] < 0 ? -change.count : change.count;
		change.series = piece->changes;
		take(&change, user);
		if (is_last)
			continue;
		negate(&change, values);
		change.time = (uint64_t)piece->replaced - shifted(analysis, change.series, 0);
		take(&change, user);
	}
}

/** The first selected moment from @time on, or NEVER. */
static int64_t next_moment(const struct analysis *analysis, int64_t time)
{
	const GArray *times = analysis->internal->times;
	int64_t moment = times ? NEVER : time;
	for (guint i = 0; times && i < times->len; i++) {
		const struct selected_range *range =
			&g_array_index(times, struct selected_range, i);
		if (range->last >= time)
			moment = MIN(moment, MAX(range->first, time));
	}
	return moment;
}

static void log_change(const struct sample *change, void *user)
{
	struct balances *balances = user;
	const struct analysis *analysis = balances->analysis;
	const struct piece *piece = &balances->pieces[change->series];
	int64_t time = shifted(analysis, change->series, change->time);
	if (piece->replaced == NEVER)
		time = MIN(time, piece->drawn_up);
	else if (next_moment(analysis, piece->start) >= piece->replaced)
		return;
	struct sample moved = *change;
	moved.time = (uint64_t)next_moment(analysis, time) - shifted(analysis, change->series, 0);
	sample_log_add(&balances->changes, &moved,
		       profile_series(analysis->profile, change->series)->nr_values);
}

const struct sample_log *balances_changes(struct balances *balances)
{
	if (!balances->changes.len)
		read_changes(balances, false, log_change, balances);
	return &balances->changes;
}

struct selected_range balances_span(const struct balances *balances)
{
	struct selected_range span = { NEVER, INT64_MIN };
	for (uint32_t id = 1;
	     balances && id < profile_len(balances->analysis->profile, TABLE_SERIES); id++) {
		const struct piece *piece = &balances->pieces[id];
		if (!piece->counts || !balances->analysis->internal->series[id].selected)
			continue;
		span.first = MIN(span.first, next_moment(balances->analysis, piece->start));
		if (piece->replaced == NEVER)
			span.last = MAX(span.last, piece->drawn_up);
	}
	return span;
}

/** A holding has a count, and then the values. */
static void add_change(const struct sample *change, void *user)
{
	struct row_map *holdings = user;
	uint64_t *amounts =
		row_map_get(holdings, &(struct holding){ change->series, change->stack,
							 change->thread, change->labels });
	amounts[0] += change->count;
	for (size_t i = 1; i < holdings->value_size / sizeof(*amounts); i++)
		amounts[i] += change->values[i - 1];
}

static void draw_up(struct balances *balances)
{
	const struct profile *profile = balances->analysis->profile;
	uint32_t most_values = 0;
	profile_for_each(profile, TABLE_SERIES, id)
		if (balances->pieces[id].changes)
			most_values = MAX(most_values, profile_series(profile, id)->nr_values);
	g_auto(RowMap) holdings;
	row_map_init(&holdings, sizeof(struct holding), (1 + most_values) * sizeof(int64_t));
	read_changes(balances, true, add_change, &holdings);
	for (uint32_t id = 1; id < holdings.keys.len; id++) {
		const struct holding *holding = table_row(&holdings.keys, id);
		const int64_t *amounts = row_map_at(&holdings, id);
		struct sample sample = { holding->series, holding->stack, holding->thread,
					 holding->labels, SAMPLE_HAS_TIME };
		sample.time = (uint64_t)balances->pieces[holding->series].drawn_up -
			      shifted(balances->analysis, holding->series, 0);
		sample.count = amounts[0];
		sample.values = amounts + 1;
		// Only damage can leave less than nothing.
		if (sample.count > 0)
			sample_log_add(&balances->samples, &sample,
				       profile_series(profile, holding->series)->nr_values);
	}
}

struct balances *balances_new(const struct analysis *analysis)
{
	struct balances *balances = g_new0(struct balances, 1);
	balances->analysis = analysis;
	balances->pieces = g_new0(struct piece, profile_len(analysis->profile, TABLE_SERIES));
	if (!find_pieces(balances)) {
		balances_free(balances);
		return NULL;
	}
	draw_up(balances);
	return balances;
}

void balances_free(struct balances *balances)
{
	if (!balances)
		return;
	sample_log_clear(&balances->samples);
	sample_log_clear(&balances->changes);
	g_free(balances->pieces);
	g_free(balances);
}

bool balances_replace(const struct balances *balances, uint32_t series)
{
	return balances->pieces[series].ledger;
}

const struct sample_log *balances_samples(const struct balances *balances)
{
	return &balances->samples;
}
