#include "analyze/metrics/accounts.h"

#include <math.h>

#include "analyze/metrics/metric_labels.h"
#include "base/hash.h"
#include "base/quantity.h"
#include "base/sorted.h"

#define HALF_LIFE (10 * 60 * SECOND) // of heat
#define HOUR (60 * 60 * SECOND)
// To take another's series, an account needs so many times its heat, and this share of the event's.
#define LEAD_TO_DISPLACE 2
#define SHARE_TO_DISPLACE 0.001
#define CANDIDATES_PER_SERIES 4 // whose heat is remembered
#define OTHER_RECORDINGS "host=\"" METRIC_OTHER "\""

static unsigned hash_account(const void *account)
{
	return hash_string(((const struct account *)account)->labels);
}

static gboolean are_same(const void *left, const void *right)
{
	const struct account *a = left, *b = right;
	return a->family == b->family && g_str_equal(a->labels, b->labels);
}

static void account_free(void *data)
{
	struct account *account = data;
	g_free(account->labels);
	g_free(account->event);
	g_free(account);
}

struct accounts *accounts_new(void)
{
	struct accounts *accounts = g_new(struct accounts, 1);
	accounts->all = g_ptr_array_new();
	accounts->index = g_hash_table_new_full(hash_account, are_same, account_free, NULL);
	return accounts;
}

void accounts_free(struct accounts *accounts)
{
	g_ptr_array_unref(accounts->all);
	g_hash_table_unref(accounts->index);
	g_free(accounts);
}

struct account *accounts_find(struct accounts *accounts, const struct account *model)
{
	struct account *account = g_hash_table_lookup(accounts->index, model);
	if (account)
		return account;
	account = g_new(struct account, 1);
	*account = *model;
	account->labels = g_strdup(model->labels);
	account->event = g_strdup(model->event);
	g_hash_table_add(accounts->index, account);
	g_ptr_array_add(accounts->all, account);
	return account;
}

static bool is_overflow(const struct account *account)
{
	return account->tier == TIER_RECORDING &&
	       g_str_has_suffix(account->labels, OTHER_RECORDINGS);
}

static struct account *find_overflow(struct accounts *accounts, const struct account *of,
				     int64_t now)
{
	g_autoptr(GString) labels = g_string_new(NULL);
	if (*of->event)
		metric_label_add(labels, "event", of->event);
	metric_label_add(labels, "host", METRIC_OTHER);
	struct account *account = accounts_find(
		accounts, &(struct account){ of->family, TIER_RECORDING, labels->str, of->event });
	account->is_listed = true;
	account->active = now;
	return account;
}

static bool is_idle(const struct account *account, int64_t now)
{
	return now - account->active > (account->tier == TIER_RECORDING ? 24 * HOUR : HOUR);
}

static int compare_events(const struct account *a, const struct account *b)
{
	return (int)a->family - (int)b->family ?: strcmp(a->event, b->event);
}

/** By event and tier, and then the hottest first. */
static int compare_accounts(const void *left, const void *right)
{
	const struct account *a = *(struct account *const *)left,
			     *b = *(struct account *const *)right;
	return compare_events(a, b)
		       ?: (int)a->tier - (int)b->tier
		       ?: COMPARE(b->heat, a->heat) ?: strcmp(a->labels, b->labels);
}

// A series that comes back starts from 0, which Prometheus knows as a reset.
static void unlist(struct account *account)
{
	account->is_listed = false;
	memset(account->values, 0, sizeof(account->values));
}

static bool may_be_listed(const struct account *account, int64_t now)
{
	return !is_idle(account, now) && (!account->parent || account->parent->is_listed);
}

/** @rivals are of one event and tier, the hottest first. */
static void choose(struct account **rivals, guint count, guint room, double least, int64_t now)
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
		struct account *account = rivals[i];
		if (account->is_listed || !account->is_met || !may_be_listed(account, now))
			continue;
		if (nr_listed == room) {
			while (coldest > i &&
			       (!rivals[coldest]->is_listed || is_overflow(rivals[coldest])))
				coldest--;
			if (coldest <= i || account->heat < least ||
			    account->heat <= LEAD_TO_DISPLACE * rivals[coldest]->heat)
				return;
			unlist(rivals[coldest]);
			nr_listed--;
		}
		account->is_listed = account->is_new = true;
		nr_listed++;
	}
}

static guint room_for(const struct account *account, const struct account_turn *turn)
{
	return account->tier == TIER_FUNCTION ? turn->nr_functions : LIMIT_ACCOUNT_GROUPS;
}

static guint count_rivals(struct account *const *accounts, guint most)
{
	guint count = 1;
	while (count < most && !compare_events(accounts[0], accounts[count]) &&
	       accounts[0]->tier == accounts[count]->tier)
		count++;
	return count;
}

static void revise_list(struct accounts *accounts, const struct account_turn *turn)
{
	g_ptr_array_sort(accounts->all, compare_accounts);
	struct account **all = (struct account **)accounts->all->pdata;
	double event_heat = 0;
	for (guint first = 0, count; first < accounts->all->len; first += count) {
		count = count_rivals(all + first, accounts->all->len - first);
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
static bool takes_amounts(const struct account *account)
{
	return account->is_listed &&
	       (!account->is_new || !account->parent || account->family == FAMILY_LIVE);
}

static void settle(struct accounts *accounts, const struct account_turn *turn)
{
	// Children first, since they change what their parents have.
	for (guint i = accounts->all->len; i--;) {
		struct account *account = accounts->all->pdata[i];
		bool is_function = account->tier == TIER_FUNCTION;
		if (!account->is_met || takes_amounts(account) != is_function)
			continue;
		struct account *parent =
			account->parent ?: find_overflow(accounts, account, turn->now);
		for (int amount = 0; amount < NR_AMOUNTS; amount++)
			if (!is_function)
				parent->added[amount] += account->added[amount];
			else if (amount != AMOUNT_TOTAL)
				parent->added[amount] -= account->added[amount];
	}
	for (guint i = 0; i < accounts->all->len; i++) {
		struct account *account = accounts->all->pdata[i];
		for (int amount = 0; amount < NR_AMOUNTS; amount++)
			if (account->family == FAMILY_LIVE)
				account->values[amount] =
					account->is_listed ? account->added[amount] : 0;
			else if (turn->counts && takes_amounts(account))
				account->values[amount] += MAX(account->added[amount], 0);
	}
}

static void forget_the_cold(struct accounts *accounts, const struct account_turn *turn)
{
	g_ptr_array_sort(accounts->all, compare_accounts);
	struct account **all = (struct account **)accounts->all->pdata;
	g_autoptr(GPtrArray) cold = g_ptr_array_new();
	guint nr_kept = 0;
	for (guint first = 0, count; first < accounts->all->len; first += count) {
		count = count_rivals(all + first, accounts->all->len - first);
		for (guint i = 0; i < count; i++) {
			struct account *account = all[first + i];
			if (account->is_listed ||
			    (may_be_listed(account, turn->now) &&
			     i / CANDIDATES_PER_SERIES < room_for(account, turn)))
				all[nr_kept++] = account;
			else
				g_ptr_array_add(cold, account);
			memset(account->added, 0, sizeof(account->added));
			account->is_met = account->is_new = false;
		}
	}
	g_ptr_array_set_size(accounts->all, (int)nr_kept);
	for (guint i = 0; i < cold->len; i++)
		g_hash_table_remove(accounts->index, cold->pdata[i]);
}

void accounts_cool(struct accounts *accounts, int64_t elapsed)
{
	double cooling = exp2(-(double)MAX(elapsed, 0) / HALF_LIFE);
	for (guint i = 0; i < accounts->all->len; i++)
		((struct account *)accounts->all->pdata[i])->heat *= cooling;
}

void accounts_turn(struct accounts *accounts, const struct account_turn *turn)
{
	for (guint i = 0; i < accounts->all->len; i++) {
		struct account *account = accounts->all->pdata[i];
		account->active = account->is_met ? turn->now : MIN(account->active, turn->now);
	}
	revise_list(accounts, turn);
	settle(accounts, turn);
	forget_the_cold(accounts, turn);
}
