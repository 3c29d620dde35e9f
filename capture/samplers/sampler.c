#include "capture/samplers/sampler.h"

#include "base/error.h"

extern const struct sampler_type bpf_sampler_type, perf_sampler_type, timer_sampler_type;

// The best first.
static const struct sampler_type *const types[] = { &bpf_sampler_type, &perf_sampler_type,
						    &timer_sampler_type };

const char *sampler_name(unsigned index)
{
	return index < G_N_ELEMENTS(types) ? types[index]->name : NULL;
}

static bool is_wanted(size_t index, const struct plan *plan, const GError *refusal)
{
	const struct sampler_type *type = types[index];
	const struct sampler_type *next = index + 1 < G_N_ELEMENTS(types) ? types[index + 1] : NULL;
	if (plan->options->sampler)
		return g_str_equal(plan->options->sampler, type->name);
	if (next && next->is_better && next->is_better(plan))
		return false;
	return !type->is_automatic || type->is_automatic(plan, refusal);
}

struct sampler *sampler_choose(struct plan *plan, GError **error)
{
	unsigned nr_remarks = plan->remarks->len;
	g_autoptr(GError) refusal = NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
		if (!is_wanted(i, plan, refusal))
			continue;
		g_clear_error(&refusal);
		g_array_set_size(plan->events, 0);
		g_ptr_array_set_size(plan->remarks, (int)nr_remarks);
		struct sampler *sampler = types[i]->plan(plan, &refusal);
		if (sampler) {
			sampler->type = types[i];
			sampler->plan = plan;
			plan->sampler = types[i]->name;
			return sampler;
		}
	}
	if (refusal)
		g_propagate_error(error, g_steal_pointer(&refusal));
	else
		fail(error, ERROR_USAGE, "there is no sampler '%s'", plan->options->sampler);
	return NULL;
}
