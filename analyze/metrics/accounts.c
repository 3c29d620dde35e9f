#include "analyze/meters/meters.h"

#include <math.h>

#include "analyze/meters/metric_labels.h"
#include "base/hash.h"
#include "base/quantity.h"
#include "base/sorted.h"

#define HALF_LIFE (10 * 60 * SECOND) // of heat
#define HOUR (60 * 60 * SECOND)
// To take another's series, a meter needs so many times its heat, and this share of the event's.
#define LEAD_TO_DISPLACE 2
#define SHARE_TO_DISPLACE 0.001
#define CANDIDATES_PER_SERIES 4 // whose heat is remembered
#define OTHER_RECORDINGS "host=\"" METRIC_OTHER "\""

static unsigned hash_meter(const void *meter)
{
	return hash_string(((const struct meter *)meter)->labels);
}

static gboolean are_same(const void *left, const void *right)
{
	const struct meter *a = left, *b = right;
	return a->family == b->family && g_str_equal(a->labels, b->labels);
}

static void meter_free(void *data)
{
	struct meter *meter = data;
	g_free(meter->labels);
	g_free(meter->event);
	g_free(meter);
}

struct meters *meters_new(void)
{
	struct meters *meters = g_new(struct meters, 1);
	meters->all = g_ptr_array_new();
	meters->index = g_hash_table_new_full(hash_meter, are_same, meter_free, NULL);
	return meters;
}

void meters_free(struct meters *meters)
{
	g_ptr_array_unref(meters->all);
	g_hash_table_unref(meters->index);
	g_free(meters);
}

struct meter *meters_find(struct meters *meters, const struct meter *model)
{
	struct meter *meter = g_hash_table_lookup(meters->index, model);
	if (meter)
		return meter;
	meter = g_new(struct meter, 1);
	*meter = *model;
	meter->labels = g_strdup(model->labels);
	meter->event = g_strdup(model->event);
	g_hash_table_add(meters->index, meter);
	g_ptr_array_add(meters->all, meter);
	return meter;
}

static bool is_overflow(const struct meter *meter)
{
	return meter->tier == TIER_RECORDING && g_str_has_suffix(meter->labels, OTHER_RECORDINGS);
}

static struct meter *find_overflow(struct meters *meters, const struct meter *of, int64_t now)
{
	g_autoptr(GString) labels = g_string_new(NULL);
	if (*of->event)
		metric_label_add(labels, "event", of->event);
	metric_label_add(labels, "host", METRIC_OTHER);
	struct meter *meter = meters_find(
		meters, &(struct meter){ of->family, TIER_RECORDING, labels->str, of->event });
	meter->is_listed = true;
	meter->active = now;
	return meter;
}

static bool is_idle(const struct meter *meter, int64_t now)
{
	return now - meter->active > (meter->tier == TIER_RECORDING ? 24 * HOUR : HOUR);
}

static int compare_events(const struct meter *a, const struct meter *b)
{
	return (int)a->family - (int)b->family ?: strcmp(a->event, b->event);
}

/** By event and tier, and then the hottest first. */
static int compare_meters(const void *left, const void *right)
{
	const struct meter *a = *(struct meter *const *)left, *b = *(struct meter *const *)right;
	return compare_events(a, b)
		       ?: (int)a->tier - (int)b->tier
		       ?: COMPARE(b->heat, a->heat) ?: strcmp(a->labels, b->labels);
}

// A series that comes back starts from 0, which Prometheus knows as a reset.
static void unlist(struct meter *meter)
{
	meter->is_listed = false;
	memset(meter->values, 0, sizeof(meter->values));
}

static bool may_be_listed(const struct meter *meter, int64_t now)
{
	return !is_idle(meter, now) && (!meter->parent || meter->parent->is_listed);
}

/** @rivals are of one event and tier, the hottest first. */
static void choose(struct meter **rivals, guint count, guint room, double least, int64_t now)
{
	guint nr_listed = 0;
	for (guint i = 0; i < count; i++) {
		if (!may_be_listed(rivals[i], now) ||
		    (nr_listed == room && !is_overflow(rivals[i])))
			unlist(rivals[i]);
		nr_listed += rivals[i]->is_listed && !is_overflow(rivals[i]);
	}
	guint coldest = count - 1;
	for (guint i = 0; i < count; i++) {
		struct meter *meter = rivals[i];
		if (meter->is_listed || !meter->is_met || !may_be_listed(meter, now))
			continue;
		if (nr_listed == room) {
			while (coldest > i &&
			       (!rivals[coldest]->is_listed || is_overflow(rivals[coldest])))
				coldest--;
			if (coldest <= i || meter->heat < least ||
			    meter->heat <= LEAD_TO_DISPLACE * rivals[coldest]->heat)
				return;
			unlist(rivals[coldest]);
			nr_listed--;
		}
		meter->is_listed = meter->is_new = true;
		nr_listed++;
	}
}

static guint room_for(const struct meter *meter, const struct meter_turn *turn)
{
	return meter->tier == TIER_FUNCTION ? turn->nr_functions : LIMIT_METER_GROUPS;
}

static guint count_rivals(struct meter *const *meters, guint most)
{
	guint count = 1;
	while (count < most && !compare_events(meters[0], meters[count]) &&
	       meters[0]->tier == meters[count]->tier)
		count++;
	return count;
}

static void revise_list(struct meters *meters, const struct meter_turn *turn)
{
	g_ptr_array_sort(meters->all, compare_meters);
	struct meter **all = (struct meter **)meters->all->pdata;
	double event_heat = 0;
	for (guint first = 0, count; first < meters->all->len; first += count) {
		count = count_rivals(all + first, meters->all->len - first);
		if (!first || compare_events(all[first - 1], all[first]))
			event_heat = 0;
		for (guint i = 0; all[first]->tier == TIER_RECORDING && i < count; i++)
			event_heat += all[first + i]->heat;
		choose(all + first, count, room_for(all[first], turn),
		       SHARE_TO_DISPLACE * event_heat, turn->now);
	}
}

// rate() does not see a series' first value, so a new one shows 0 while its parent counts for it.
// A recording has no parent, and a level no rate.
static bool takes_amounts(const struct meter *meter)
{
	return meter->is_listed &&
	       (!meter->is_new || !meter->parent || meter->family == FAMILY_LIVE);
}

static void settle(struct meters *meters, const struct meter_turn *turn)
{
	// Children first, since they change what their parents have.
	for (guint i = meters->all->len; i--;) {
		struct meter *meter = meters->all->pdata[i];
		bool is_function = meter->tier == TIER_FUNCTION;
		if (!meter->is_met || takes_amounts(meter) != is_function)
			continue;
		struct meter *parent = meter->parent ?: find_overflow(meters, meter, turn->now);
		for (int amount = 0; amount < NR_AMOUNTS; amount++)
			if (!is_function)
				parent->added[amount] += meter->added[amount];
			else if (amount != AMOUNT_TOTAL)
				parent->added[amount] -= meter->added[amount];
	}
	for (guint i = 0; i < meters->all->len; i++) {
		struct meter *meter = meters->all->pdata[i];
		for (int amount = 0; amount < NR_AMOUNTS; amount++)
			if (meter->family == FAMILY_LIVE)
				meter->values[amount] = meter->is_listed ? meter->added[amount] : 0;
			else if (turn->counts && takes_amounts(meter))
				meter->values[amount] += MAX(meter->added[amount], 0);
	}
}

static void forget_the_cold(struct meters *meters, const struct meter_turn *turn)
{
	g_ptr_array_sort(meters->all, compare_meters);
	struct meter **all = (struct meter **)meters->all->pdata;
	g_autoptr(GPtrArray) cold = g_ptr_array_new();
	guint nr_kept = 0;
	for (guint first = 0, count; first < meters->all->len; first += count) {
		count = count_rivals(all + first, meters->all->len - first);
		for (guint i = 0; i < count; i++) {
			struct meter *meter = all[first + i];
			if (meter->is_listed || (may_be_listed(meter, turn->now) &&
						 i / CANDIDATES_PER_SERIES < room_for(meter, turn)))
				all[nr_kept++] = meter;
			else
				g_ptr_array_add(cold, meter);
			memset(meter->added, 0, sizeof(meter->added));
			meter->is_met = meter->is_new = false;
		}
	}
	g_ptr_array_set_size(meters->all, (int)nr_kept);
	for (guint i = 0; i < cold->len; i++)
		g_hash_table_remove(meters->index, cold->pdata[i]);
}

void meters_turn(struct meters *meters, const struct meter_turn *turn)
{
	double cooling = exp2(-(double)MAX(turn->elapsed, 0) / HALF_LIFE);
	for (guint i = 0; i < meters->all->len; i++) {
		struct meter *meter = meters->all->pdata[i];
		meter->heat *= cooling;
		meter->active = meter->is_met ? turn->now : MIN(meter->active, turn->now);
	}
	revise_list(meters, turn);
	settle(meters, turn);
	forget_the_cold(meters, turn);
}
