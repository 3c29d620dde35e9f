#include "capture/record/worker/journal.h"

#include "capture/target/clock.h"
#include "capture/target/escape.h"

#define FLUSH_INTERVAL (1500 * MILLISECOND) // each costs most of a KiB; the promise is 2 s
#define SEGMENT_LIFE (60 * SECOND)
#define SEGMENT_MEMORY (16 * MIB)
#define MEMBER_OVERHEAD (2 * KIB)
#define CLOSING_ROOM (32 * KIB)
#define MOST_OPEN_VOLUMES 2

static const struct record_options *options_of(const struct journal *journal)
{
	return journal->description.plan->options;
}

static void begin_segment(struct journal *journal, int64_t time)
{
	journal->profile = profile_new();
	journal->segment = segment_writer_new(journal->answers->volume->writer, journal->profile);
	journal->source = description_add(&journal->description, journal->profile, journal->series);
	journal->segment_began = time;
	journal->flushed_memory = profile_memory(journal->profile);
	converter_use_profile(journal->answers->converter, journal->profile, journal->source,
			      journal->series);
}

/** How far the date was set, or the machine slept, since the volume began. Little counts as 0. */
static int64_t clock_step(const struct journal *journal)
{
	int64_t step =
		clock_to_wall(CLOCK_MONOTONIC, journal->origin) - journal->description.start_time;
	return ABS(step) < SECOND ? 0 : step;
}

/** Makes what follows a recording of its own, which starts at @time, and that is @date. */
static void move_origin(struct journal *journal, int64_t time, int64_t date)
{
	journal->description.start_time = date;
	journal->origin = time;
	converter_move_start(journal->answers->converter, time);
	audit_book_turn_page(&journal->audit_book);
}

/** Goes on in a fresh segment of @volume, or ends if that is NULL. Call it after a flush. */
static void turn_page(struct journal *journal, struct volume *volume, int64_t time)
{
	struct answers *answers = journal->answers;
	struct volume *old_volume = answers->volume;
	struct profile *old_profile = journal->profile;
	g_clear_pointer(&journal->segment, segment_writer_free);
	answers->volume = volume;
	if (volume)
		begin_segment(journal, time);
	filer_add_profile(answers->filer, old_volume, old_profile);
	if (volume == old_volume)
		return;
	filer_close_volume(answers->filer, old_volume);
	journal->volume_began = time;
	journal->sample_bytes = 0;
}

bool journal_open(struct journal *journal, const struct plan *plan, struct answers *answers,
		  int64_t origin, GError **error)
{
	int64_t date = clock_to_wall(CLOCK_MONOTONIC, origin);
	answers->volume = filer_open_volume(answers->filer, date, error);
	if (!answers->volume)
		return false;
	*journal = (struct journal){ .answers = answers, .origin = origin };
	journal->series = g_new(uint32_t, plan->events->len);
	audit_book_init(&journal->audit_book, answers->requests, plan->events->len);
	description_init(&journal->description, plan, date);
	begin_segment(journal, origin);
	journal_start(journal, origin);
	return true;
}

void journal_start(struct journal *journal, int64_t time)
{
	journal->volume_began = journal->flushed = time;
}

static void add_gap(struct journal *journal, enum gap_cause cause, uint64_t amount, int64_t since,
		    int64_t until)
{
	if (amount)
		profile_add_gap(journal->profile, &(struct gap){ .start = since - journal->origin,
								 .duration = MAX(until - since, 0),
								 .amount = (int64_t)amount,
								 .source = journal->source,
								 .cause = cause });
}

void journal_note_losses(struct journal *journal, const struct notice *notice, int64_t since)
{
	uint64_t told = converter_counts(journal->answers->converter)->lost;
	uint64_t untold = notice->nr_lost - MIN(notice->nr_lost, told);
	journal->nr_dropped += notice->nr_dropped + untold;
	add_gap(journal, GAP_LOST, untold, since, notice->time);
	add_gap(journal, GAP_DROPPED, notice->nr_dropped, since, notice->time);
	add_gap(journal, GAP_STACK_DROPPED, notice->nr_stacks_dropped, since, notice->time);
	for (enum escape escape = 0; escape < NR_ESCAPES; escape++)
		if (notice->escapes & ESCAPE_BIT(escape))
			profile_remark_on(journal->profile, journal->source, escape_text(escape));
	if (notice->nr_stacks_dropped)
		profile_remark_on(journal->profile, journal->source,
				  "the recorder fell behind and dropped some stack copies, which "
				  "truncated those stacks; lower -F or --stack-size");
	if (notice->lost_until)
		converter_lose_track(journal->answers->converter, notice->lost_since,
				     notice->lost_until);
}

/** What the next flush will write, at most: rows take more room in memory than in an archive. */
static uint64_t unflushed_size(const struct journal *journal)
{
	size_t memory = profile_memory(journal->profile);
	return MEMBER_OVERHEAD + memory - MIN(memory, journal->flushed_memory) +
	       journal->profile->samples.size;
}

static bool flush(struct journal *journal, int64_t time, GError **error)
{
	struct container_writer *writer = journal->answers->volume->writer;
	if (time > journal->flushed)
		profile_add_span(journal->profile,
				 &(struct span){ .start = journal->flushed - journal->origin,
						 .duration = time - journal->flushed,
						 .source = journal->source });
	audit_book_write(&journal->audit_book, journal->profile, journal->series, journal->origin,
			 journal->flushed, time);
	journal->flushed = time;
	uint64_t most = unflushed_size(journal);
	uint64_t before = container_writer_size(writer);
	bool written = segment_writer_flush(journal->segment, error);
	// Part of a file may have been written meanwhile.
	uint64_t growth = container_writer_size(writer) - before;
	journal->sample_bytes += MIN(growth, most);
	journal->flushed_memory = profile_memory(journal->profile);
	return written;
}

static bool is_near_limit(const struct journal *journal, uint64_t unflushed)
{
	uint64_t budget = options_archive_budget(options_of(journal));
	// The manifest grows with the archive.
	return budget != UINT64_MAX &&
	       volume_size(journal->answers->volume) + unflushed + CLOSING_ROOM >
		       budget - budget / 16;
}

// A piece's name says how long it lasts at most, and readers go by that.
int64_t journal_deadline(const struct journal *journal)
{
	if (!options_of(journal)->is_store)
		return INT64_MAX;
	return MAX(journal->origin + options_piece_time(options_of(journal)), journal->flushed + 1);
}

static bool is_piece_over(const struct journal *journal, int64_t time)
{
	const struct volume *volume = journal->answers->volume;
	uint64_t limit =
		MIN(options_of(journal)->rotate_size ?: UINT64_MAX, volume->piece->size_limit);
	return time >= journal_deadline(journal) || clock_step(journal) ||
	       (journal->sample_bytes && container_writer_size(volume->writer) >= limit);
}

static bool rotate(struct journal *journal, int64_t time, GError **error)
{
	struct filer *filer = journal->answers->filer;
	// Only a recorder that was stopped for long gets so far ahead of its files.
	while (filer_nr_open_volumes(filer) >= MOST_OPEN_PIECES)
		g_usleep(G_USEC_PER_SEC / 100);
	int64_t date =
		journal->description.start_time + time - journal->origin + clock_step(journal);
	struct volume *next = filer_open_volume(filer, date, error);
	if (!next)
		return false;
	move_origin(journal, time, date);
	turn_page(journal, next, time);
	return true;
}

static bool is_rotation_due(const struct journal *journal, int64_t time)
{
	const struct record_options *options = options_of(journal);
	if (journal->rotation_asked > journal->origin && time >= journal->rotation_asked)
		return true;
	if (options->is_store)
		return is_piece_over(journal, time);
	if (options->rotate_time && time - journal->volume_began >= options->rotate_time)
		return true;
	// Every archive repeats the binaries. If they alone filled it, it would hold no samples.
	return options->rotate_size && journal->sample_bytes >= options->rotate_size / 4 &&
	       container_writer_size(journal->answers->volume->writer) >= options->rotate_size;
}

bool journal_advance(struct journal *journal, int64_t time, GError **error)
{
	struct answers *answers = journal->answers;
	bool is_large = profile_memory(journal->profile) >= SEGMENT_MEMORY;
	bool may_rotate = options_of(journal)->is_store ||
			  (options_rotate(options_of(journal)) &&
			   filer_nr_open_volumes(answers->filer) < MOST_OPEN_VOLUMES);
	bool rotates = may_rotate && is_rotation_due(journal, time);
	if (time <= journal->flushed ||
	    (time - journal->flushed < FLUSH_INTERVAL && !is_large && !rotates &&
	     (journal->is_full || !is_near_limit(journal, unflushed_size(journal)))))
		return true;
	converter_settle(answers->converter, time);
	if (!flush(journal, time, error))
		return false;
	filer_publish_volume(answers->filer, answers->volume);

	bool is_full = is_near_limit(journal, CLOSING_ROOM);
	journal->is_full |= is_full && !options_rotate(options_of(journal));
	if (rotates || (is_full && may_rotate))
		return rotate(journal, time, error);
	if (is_large || time - journal->segment_began >= SEGMENT_LIFE)
		turn_page(journal, answers->volume, time);
	return true;
}

void journal_close(struct journal *journal, int64_t time)
{
	if (journal->is_full)
		profile_remark_on(journal->profile, journal->source,
				  "recording stopped at the limit of --max-size");
	flush(journal, time, NULL);
	turn_page(journal, NULL, time);
	description_clear(&journal->description);
	audit_book_clear(&journal->audit_book);
	g_free(journal->series);
}
