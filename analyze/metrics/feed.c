// Sorts an analysis's samples by recording, place and function, for the accounts.
#include "analyze/charging/wait_callers.h"
#include "analyze/events/measure.h"
#include "analyze/metrics/accounts.h"
#include "analyze/metrics/metric_labels.h"
#include "analyze/views/function_costs.h"
#include "base/hash.h"
#include "base/text.h"

#define SOURCE 1 // the only one

static const char *const reserved_names[] = { "event", "function", "object", "store", NULL };

struct feeding {
	struct accounts *accounts;
	const struct analysis *analysis;
	GHashTable *shares; // from a recording's or place's account to its struct share
};

struct share {
	uint32_t event;
	GArray *stacks; // of struct stack_cost
};

struct stack_cost {
	uint32_t stack;
	struct cost cost;
};

static void share_free(void *data)
{
	struct share *share = data;
	g_array_unref(share->stacks);
	g_free(share);
}

static enum account_family family_of(const struct analysis *analysis, const struct event *event)
{
	if (event_is_level(analysis, event))
		return FAMILY_LIVE;
	if (event_is_waiting(analysis, event))
		return FAMILY_WAIT;
	return g_str_equal(event->unit, "nanoseconds") ? FAMILY_CPU
	       : g_str_equal(event->unit, "bytes")     ? FAMILY_BYTES
						       : FAMILY_EVENTS;
}

// The labels that samples have themselves, such as a lock's address, are too many for series.
static GString *spell_labels(const struct analysis *analysis, const char *event, uint32_t thread)
{
	g_autoptr(GArray) labels = labels_gather(analysis, SOURCE, 0);
	if (thread)
		labels_add_tenants(analysis, thread, labels);
	struct label_text host = {
		"host", analysis_text(analysis, profile_source(analysis->profile, SOURCE)->host)
	};
	if (!labels_find(labels, host.key))
		g_array_prepend_val(labels, host);
	GString *list = g_string_new(NULL);
	if (*event)
		metric_label_add(list, "event", event);
	metric_labels_add(list, labels, reserved_names);
	return list;
}

/** The account of the place in which @thread runs or, for 0, of the recording. */
static struct account *meet_group(const struct feeding *feeding, enum account_family family,
				  const char *event, uint32_t thread)
{
	struct account *parent = thread ? meet_group(feeding, family, event, 0) : NULL;
	// One recording's labels may be those of a place in another.
	if (parent && parent->parent)
		parent = parent->parent;
	g_autoptr(GString) labels = spell_labels(feeding->analysis, event, thread);
	struct account *account = accounts_find(
		feeding->accounts, &(struct account){ family, thread ? TIER_PLACE : TIER_RECORDING,
						      labels->str, (char *)event, parent });
	for (struct account *met = account; met; met = met->parent)
		met->is_met = true;
	return account;
}

static void add_to_group(struct account *account, int64_t weight)
{
	for (int amount = 0; amount < NR_AMOUNTS; amount++)
		account->added[amount] += (double)weight;
	for (; account; account = account->parent)
		account->heat += (double)weight;
}

static GArray *find_stacks(const struct feeding *feeding, const struct hit *hit)
{
	const struct event *event = &feeding->analysis->events[hit->event];
	struct account *account =
		meet_group(feeding, family_of(feeding->analysis, event), event->name, hit->thread);
	struct share *share = g_hash_table_lookup(feeding->shares, account);
	if (!share) {
		share = g_new(struct share, 1);
		*share = (struct share){ hit->event,
					 g_array_new(false, false, sizeof(struct stack_cost)) };
		g_hash_table_insert(feeding->shares, account, share);
	}
	return share->stacks;
}

static int64_t weight_since(const struct analysis *analysis, const struct hit *hit, int64_t since)
{
	int64_t early = (uint64_t)since - analysis->origin - hit->time;
	if (early <= 0)
		return hit->cost.weight;
	return early < hit->duration
		       ? amount_between(hit->cost.weight, hit->duration, early, hit->duration)
		       : 0;
}

static void share_out(const struct feeding *feeding, const struct account_feed *feed)
{
	const struct analysis *analysis = feeding->analysis;
	enum account_family families[LIMIT_EVENTS];
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		families[i] = family_of(analysis, &analysis->events[i]);
	g_autofree GArray **known =
		g_new0(GArray *,
		       (size_t)profile_len(analysis->profile, TABLE_THREAD) * analysis->nr_events);
	struct hit_reader reader;
	hit_reader_init(&reader, analysis);
	reader.wants_unread = true; // the earlier pieces were counted without it
	while (hit_reader_next(&reader)) {
		const struct hit *hit = &reader.hit;
		struct stack_cost its = { hit->stack, hit->cost };
		if (families[hit->event] != FAMILY_LIVE)
			its.cost.weight = weight_since(analysis, hit, feed->since);
		else if (!feed->has_levels)
			continue;
		// The time of the idle task is that of cores which are not used.
		if (its.cost.weight <= 0 || (families[hit->event] == FAMILY_CPU && hit->thread &&
					     !profile_thread(analysis->profile, hit->thread)->tid))
			continue;
		GArray **stacks = &known[(size_t)hit->thread * analysis->nr_events + hit->event];
		*stacks = *stacks ?: find_stacks(feeding, hit);
		g_array_append_val(*stacks, its);
	}
}

// Neither a folder nor an address, which the next release would change.
static char *spell_function(const struct routine *routine)
{
	GString *list = g_string_new(NULL);
	metric_label_add(list, "function", routine->whole ?: routine->name);
	metric_label_add(list, "object", text_base_name(routine->object_path));
	return g_string_free(list, false);
}

static uint32_t *find_alike(const struct analysis *analysis)
{
	uint32_t *alike = g_new(uint32_t, analysis->nr_routines);
	g_autoptr(GHashTable) firsts = string_map_new(NULL);
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		char *key = spell_function(&analysis->routines[i]);
		const uint32_t *first = g_hash_table_lookup(firsts, key);
		alike[i] = first ? *first : i;
		g_hash_table_insert(firsts, key, &alike[i]);
	}
	return alike;
}

static void add_function(const struct feeding *feeding, struct account *group,
			 const struct function_cost *cost)
{
	g_autofree char *function = spell_function(&feeding->analysis->routines[cost->routine]);
	g_autofree char *labels = g_strconcat(group->labels, ",", function, NULL);
	struct account *account =
		accounts_find(feeding->accounts, &(struct account){ group->family, TIER_FUNCTION,
								    labels, group->event, group });
	account->is_met = true;
	account->added[AMOUNT_SELF] += (double)cost->self.weight;
	account->added[AMOUNT_OWN] += (double)cost->own.weight;
	account->added[AMOUNT_TOTAL] += (double)cost->total.weight;
	account->heat +=
		MAX((double)MAX(cost->self.weight, cost->own.weight), function_total_merit(cost));
}

static void add_shares(const struct feeding *feeding)
{
	g_autofree uint32_t *alike = find_alike(feeding->analysis);
	g_autoptr(FunctionAdder) adder = function_adder_new(feeding->analysis, alike);
	GHashTableIter iterator;
	void *group, *value;
	for (g_hash_table_iter_init(&iterator, feeding->shares);
	     g_hash_table_iter_next(&iterator, &group, &value);) {
		const struct share *share = value;
		for (guint i = 0; i < share->stacks->len; i++) {
			struct stack_cost its = g_array_index(share->stacks, struct stack_cost, i);
			add_to_group(group, its.cost.weight);
			function_adder_add(adder, share->event, its.stack, its.cost);
		}
		g_autoptr(GArray) costs = function_adder_take(adder);
		for (guint i = 0; i < costs->len; i++)
			add_function(feeding, group,
				     &g_array_index(costs, struct function_cost, i));
	}
}

void accounts_feed(struct accounts *accounts, const struct analysis *analysis,
		   const struct account_feed *feed)
{
	if (profile_len(analysis->profile, TABLE_SOURCE) <= SOURCE)
		return;
	g_autoptr(GHashTable) shares = g_hash_table_new_full(NULL, NULL, NULL, share_free);
	struct feeding feeding = { accounts, analysis, shares };
	add_to_group(meet_group(&feeding, FAMILY_RECORDED, "", 0), feed->recorded);
	add_to_group(meet_group(&feeding, FAMILY_DROPPED, "", 0), feed->dropped);
	// An idle target has its series too.
	for (const struct event *event = analysis->events;
	     event < analysis->events + analysis->nr_events; event++)
		if (event->series)
			meet_group(&feeding, family_of(analysis, event), event->name, 0);
	share_out(&feeding, feed);
	add_shares(&feeding);
}
