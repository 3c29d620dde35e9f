#include "capture/samplers/sampler.h"

extern const struct sampler_type perf_sampler_type;

static const struct sampler_type *const types[] = { &perf_sampler_type }; // the best first

struct sampler *sampler_choose(struct plan *plan, GError **error)
{
	unsigned nr_remarks = plan->remarks->len;
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
		g_clear_error(error);
		g_array_set_size(plan->events, 0);
		g_ptr_array_set_size(plan->remarks, (int)nr_remarks);
		struct sampler *sampler = types[i]->plan(plan, error);
		if (sampler) {
			sampler->type = types[i];
			sampler->plan = plan;
			return sampler;
		}
	}
	return NULL;
}
