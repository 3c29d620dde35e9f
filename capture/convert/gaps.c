#include "capture/convert/gaps.h"

#include "base/hash.h"
#include "base/sorted.h"

// No real loss comes near this, and sums of such amounts stay in range.
#define MAX_AMOUNT ((uint64_t)1 << 36)

struct pause {
	uint64_t stream; // first, as its key
	uint64_t since;
	uint32_t series;
};

void gaps_init(struct gaps *gaps, const struct output *output)
{
	*gaps = (struct gaps){
		.output = output,
		.throttled = g_hash_table_new_full(hash_int64, g_int64_equal, g_free, NULL),
	};
}

void gaps_clear(struct gaps *gaps)
{
	g_hash_table_unref(gaps->throttled);
}

static void add_gap(const struct gaps *gaps, struct gap gap, uint64_t from, uint64_t to)
{
	gap.source = gaps->output->source;
	gap.start = output_time(gaps->output, MIN(from, to));
	gap.duration = output_time(gaps->output, to) - gap.start;
	profile_add_gap(gaps->output->profile, &gap);
}

uint64_t gaps_lose(struct gaps *gaps, uint64_t amount, uint32_t series, int32_t cpu, uint64_t time)
{
	struct gap gap = { .amount = MIN(amount, MAX_AMOUNT), .series = series, .cause = GAP_LOST };
	if (amount)
		add_gap(gaps, gap, gaps_loss_start(gaps, cpu, time), time);
	return gap.amount;
}

static void add_pause(const struct gaps *gaps, const struct pause *pause, uint64_t time)
{
	struct gap gap = { .amount = 1, .series = pause->series, .cause = GAP_THROTTLED };
	add_gap(gaps, gap, pause->since, time);
}

void gaps_throttle(struct gaps *gaps, uint64_t stream, uint32_t series, uint64_t time)
{
	gaps_unthrottle(gaps, stream, time);
	struct pause pause = { stream, time, series };
	g_hash_table_add(gaps->throttled, g_memdup2(&pause, sizeof(pause)));
}

void gaps_unthrottle(struct gaps *gaps, uint64_t stream, uint64_t time)
{
	const struct pause *pause = g_hash_table_lookup(gaps->throttled, &stream);
	if (pause) {
		add_pause(gaps, pause, time);
		g_hash_table_remove(gaps->throttled, &stream);
	}
}

DEFINE_RISING_ORDER(compare_streams, struct pause, stream)

void gaps_settle(struct gaps *gaps, uint64_t time)
{
	g_autoptr(GList) pauses =
		g_list_sort(g_hash_table_get_keys(gaps->throttled), compare_streams);
	for (GList *link = pauses; link; link = link->next)
		add_pause(gaps, link->data, time);
	g_hash_table_remove_all(gaps->throttled);
}
