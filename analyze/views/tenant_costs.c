#include "analyze/views/tenant_costs.h"

#include "analyze/tally/tally.h"
#include "base/sorted.h"

static int compare_names(const void *left, const void *right)
{
	const struct tenant_cost *a = left, *b = right;
	int order = 0;
	for (enum tenant tenant = 0; tenant < NR_TENANTS && !order; tenant++)
		order = g_strcmp0(a->names[tenant], b->names[tenant]);
	return order;
}

static int compare_costs(const void *left, const void *right)
{
	const struct tenant_cost *a = left, *b = right;
	return COMPARE(b->cost.weight, a->cost.weight) ?: compare_names(a, b);
}

GArray *tenant_costs(const struct analysis *analysis, uint32_t event, uint32_t top)
{
	g_autoptr(Tally) tally = tally_build(analysis, TALLY_THREAD | TALLY_NO_STACK);
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct tenant_cost));
	for (uint32_t row = 0; row < tally->nr_rows; row++) {
		struct tenant_cost its = { .cost = tally_costs(tally, row)[event] };
		for (enum tenant tenant = 0; tenant < NR_TENANTS; tenant++)
			its.names[tenant] =
				labels_tenant(analysis, tally->keys[row].thread, tenant);
		g_array_append_val(threads, its);
	}
	g_array_sort(threads, compare_names);
	GArray *places = g_array_new(false, false, sizeof(struct tenant_cost));
	struct tenant_cost rest = { 0 }, *place = &rest;
	for (guint i = 0; i < threads->len; i++) {
		struct tenant_cost its = g_array_index(threads, struct tenant_cost, i);
		if (compare_names(place, &its)) {
			g_array_append_val(places, its);
			place = &g_array_index(places, struct tenant_cost, places->len - 1);
		} else {
			cost_add(&place->cost, its.cost);
		}
	}
	g_array_sort(places, compare_costs);
	for (guint i = top; i < places->len; i++)
		cost_add(&rest.cost, g_array_index(places, struct tenant_cost, i).cost);
	g_array_set_size(places, MIN(top, places->len));
	return places->len ? g_array_append_val(places, rest) : places;
}
