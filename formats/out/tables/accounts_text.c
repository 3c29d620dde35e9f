#include "formats/out/tables/accounts_text.h"

#include "analyze/metrics/metric_labels.h"
#include "base/quantity.h"
#include "base/text.h"

static const struct {
	const char *name, *help;
	bool is_time, has_functions;
} families[NR_FAMILIES] = {
	[FAMILY_CPU] = { "cpu_seconds_total", "CPU time", true, true },
	[FAMILY_WAIT] = { "wait_seconds_total", "Time that threads waited", true, true },
	[FAMILY_BYTES] = { "bytes_total", "Bytes allocated", false, true },
	[FAMILY_EVENTS] = { "events_total", "Events", false, true },
	[FAMILY_LIVE] = { "live_bytes", "Bytes allocated and not yet freed", false, true },
	[FAMILY_RECORDED] = { "recorded_seconds_total", "Time that was recorded", true },
	[FAMILY_DROPPED] = { "dropped_samples_total", "Samples that were lost" },
};

static const struct metric {
	const char *prefix, *help;
	enum account_amount amount;
	bool of_groups, of_functions;
} metrics[] = {
	{ "opar_", "", AMOUNT_TOTAL, true, false },
	{ "opar_function_self_", ", in the function itself", AMOUNT_SELF, true, true },
	{ "opar_function_own_", ", by the innermost of own code", AMOUNT_OWN, true, true },
	{ "opar_function_inclusive_", ", in the function and what it calls", AMOUNT_TOTAL, false,
	  true },
};

static void write_metric(const struct accounts *accounts, enum account_family family,
			 const struct metric *metric, const char *store, FILE *out)
{
	g_autofree char *name = g_strconcat(metric->prefix, families[family].name, NULL);
	bool is_first = true, is_time = families[family].is_time;
	for (guint i = 0; i < accounts->all->len; i++) {
		const struct account *account = accounts->all->pdata[i];
		bool is_group = account->tier != TIER_FUNCTION;
		if (account->family != family || !account->is_listed ||
		    !(is_group ? metric->of_groups : metric->of_functions))
			continue;
		if (is_first)
			fprintf(out, "# HELP %s %s%s.\n# TYPE %s %s\n", name, families[family].help,
				metric->help, name, family == FAMILY_LIVE ? "gauge" : "counter");
		is_first = false;
		fprintf(out, "%s{%s%s%s%s} %.*f\n", name, store, *account->labels ? "," : "",
			account->labels,
			is_group && metric->of_functions ? ",function=\"" METRIC_OTHER
							   "\",object=\"\""
							 : "",
			is_time ? 6 : 0, account->values[metric->amount] / (is_time ? SECOND : 1));
	}
}

void accounts_write(const struct accounts *accounts, const char *store, FILE *out)
{
	g_autoptr(GString) label = g_string_new(NULL);
	metric_label_add(label, "store", store);
	for (int family = 0; family < NR_FAMILIES; family++)
		for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
			if (families[family].has_functions || !metrics[i].of_functions)
				write_metric(accounts, family, &metrics[i], label->str, out);
}

json_t *accounts_save(const struct accounts *accounts)
{
	json_t *saved = json_array();
	for (guint i = 0; i < accounts->all->len; i++) {
		const struct account *account = accounts->all->pdata[i];
		json_array_append_new(saved,
				      json_pack("[iisssbfI[fff]]", account->family, account->tier,
						account->labels, account->event,
						account->parent ? account->parent->labels : "",
						account->is_listed, account->heat,
						(json_int_t)account->active, account->values[0],
						account->values[1], account->values[2]));
	}
	return saved;
}

static bool restore_account(struct accounts *accounts, json_t *saved)
{
	struct account account = { 0 }, parent = { 0 };
	int family, tier, is_listed;
	json_int_t active;
	if (json_unpack(saved, "[iisssbFI[FFF]]", &family, &tier, &account.labels, &account.event,
			&parent.labels, &is_listed, &account.heat, &active, &account.values[0],
			&account.values[1], &account.values[2]) ||
	    family < 0 || family >= NR_FAMILIES || tier < 0 || tier >= NR_TIERS || active < 0 ||
	    !text_is_clean(account.labels) || !text_is_clean(account.event))
		return false;
	account.family = parent.family = family;
	account.tier = tier;
	account.is_listed = is_listed;
	account.active = active;
	if (account.tier != TIER_RECORDING) {
		account.parent = g_hash_table_lookup(accounts->index, &parent);
		if (!account.parent || account.parent->tier >= account.tier ||
		    !g_str_equal(account.parent->event, account.event))
			return false;
	}
	accounts_find(accounts, &account);
	return true;
}

struct accounts *accounts_restore(json_t *saved)
{
	g_autoptr(Accounts) accounts = accounts_new();
	for (size_t i = 0; i < json_array_size(saved); i++)
		if (!restore_account(accounts, json_array_get(saved, i)))
			return NULL;
	return json_is_array(saved) ? g_steal_pointer(&accounts) : NULL;
}
