#include "analyze/metrics/pieces.h"

#include "archive/model/levels.h"
#include "archive/store/reader.h"
#include "base/error.h"
#include "base/quantity.h"

/** How much of a piece has been counted. A piece only ever gains at its end. */
struct mark {
	json_int_t end, size, state; // as it was listed
	json_int_t nr_samples, recorded, dropped;
};

static struct mark read_mark(json_t *saved)
{
	struct mark mark;
	return json_unpack(saved, "[IIIIII]", &mark.end, &mark.size, &mark.state, &mark.nr_samples,
			   &mark.recorded, &mark.dropped)
		       ? (struct mark){ .state = -1 }
		       : mark;
}

/** The changes of a level stay, since it is their sum. */
static void drop_counted(struct profile *profile, uint64_t nr_counted)
{
	g_autofree bool *is_level = g_new0(bool, profile_len(profile, TABLE_SERIES));
	profile_for_each(profile, TABLE_SERIES, id)
		is_level[id] = level_piece_of(profile, id).ledger;
	struct sample_log rest = { 0 };
	struct sample_reader reader;
	sample_reader_init(&reader, &profile->samples);
	for (uint64_t i = 0; sample_reader_next(&reader); i++)
		if (i >= nr_counted || is_level[reader.sample.series])
			sample_log_add(&rest, &reader.sample, reader.nr_values);
	sample_log_clear(&profile->samples);
	profile->samples = rest;
}

static int64_t time_recorded(const struct profile *profile)
{
	uint64_t sum = 0;
	profile_for_each(profile, TABLE_SPAN, id)
		sum += profile_span(profile, id)->duration;
	return sum;
}

/** Moves @counted up to @amount, and returns by how much. */
static int64_t advance(json_int_t *counted, int64_t amount)
{
	int64_t before = MAX(*counted, 0);
	*counted = MAX(before, amount);
	return *counted - before;
}

static bool count_piece(struct accounts *accounts, const struct store_feed *from,
			const struct store_piece *piece, struct account_feed feed,
			struct mark *mark, GError **error)
{
	g_autoptr(Profile) profile = profile_new();
	if (!store_load_piece(profile, from->store, &piece->name, from->feedback, error))
		return false;
	int64_t nr_samples = (int64_t)profile->samples.len;
	drop_counted(profile, mark->nr_samples);
	g_autoptr(Analysis) analysis = analysis_new(profile, from->options, from->feedback, error);
	if (!analysis)
		return false;
	advance(&mark->nr_samples, nr_samples);
	feed.recorded = advance(&mark->recorded, time_recorded(profile));
	feed.dropped = advance(&mark->dropped, analysis->quality.lost);
	accounts_feed(accounts, analysis, &feed);
	return true;
}

static bool has_run(const GArray *runs, uint64_t run)
{
	for (guint i = 0; i < runs->len; i++)
		if (g_array_index(runs, uint64_t, i) == run)
			return true;
	return false;
}

static GPtrArray *count_pieces(struct accounts *accounts, const struct store_feed *from,
			       const GArray *pieces)
{
	g_autoptr(GArray) live = g_array_new(false, false, sizeof(uint64_t));
	g_autoptr(GArray) levelled = g_array_new(false, false, sizeof(uint64_t));
	for (guint i = 0; i < pieces->len; i++)
		if (g_array_index(pieces, struct store_piece, i).state == PIECE_WRITING)
			g_array_append_val(live,
					   g_array_index(pieces, struct store_piece, i).name.run);
	GPtrArray *faults = g_ptr_array_new_with_free_func(g_free);
	for (guint i = pieces->len; i--;) {
		const struct store_piece *piece = &g_array_index(pieces, struct store_piece, i);
		struct mark mark = read_mark(json_object_get(from->marks, piece->name.id));
		// A recorder's levels are in the newest of its pieces that has anything.
		struct account_feed feed = { from->since,
					     has_run(live, piece->name.run) &&
						     !has_run(levelled, piece->name.run) };
		if (!feed.has_levels && mark.state == piece->state &&
		    (uint64_t)mark.size == piece->size)
			continue;
		g_autoptr(GError) fault = NULL;
		if (!count_piece(accounts, from, piece, feed, &mark, &fault)) {
			if (fault->code != ERROR_NOT_FOUND)
				g_ptr_array_add(faults, g_strdup(fault->message));
			continue;
		}
		if (feed.has_levels && (mark.recorded || mark.nr_samples))
			g_array_append_val(levelled, piece->name.run);
		json_object_set_new(from->marks, piece->name.id,
				    json_pack("[IIIIII]", (json_int_t)piece->name.end,
					      (json_int_t)piece->size, (json_int_t)piece->state,
					      mark.nr_samples, mark.recorded, mark.dropped));
	}
	return faults;
}

static void forget_marks(json_t *marks, int64_t before)
{
	const char *id;
	json_t *saved;
	void *next;
	json_object_foreach_safe(marks, next, id, saved)
	{
		if (read_mark(saved).end < before)
			json_object_del(marks, id);
	}
}

GPtrArray *accounts_feed_store(struct accounts *accounts, const struct store_feed *from,
			       GError **error)
{
	g_autoptr(GArray) pieces =
		store_list_pieces(from->store, (struct date_range){ from->since }, error);
	if (!pieces)
		return NULL;
	GPtrArray *faults = count_pieces(accounts, from, pieces);
	forget_marks(from->marks, from->since - 2 * SECOND);
	return faults;
}
