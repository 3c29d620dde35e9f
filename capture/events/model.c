#include "capture/events/model.h"

#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#include "base/error.h"
#include "base/os/library.h"
#include "capture/events/pmu.h"

// clang-format off
#define FUNCTIONS(X) \
	X(pfm_initialize) X(pfm_strerror) X(pfm_get_pmu_info) X(pfm_find_event) \
	X(pfm_get_event_next) X(pfm_get_event_info) X(pfm_get_event_attr_info) \
	X(pfm_get_os_event_encoding)
// clang-format on

static struct {
	FUNCTIONS(LIBRARY_POINTER)
} pfm;

static GError *load_error;

static void *start_library(void *unused)
{
	bool loaded = library_load("libpfm.so.4", FUNCTIONS(LIBRARY_NAME), &pfm, &load_error);
	return loaded && pfm.pfm_initialize() == PFM_SUCCESS ? "started" : NULL;
}

static bool library_started(void)
{
	static GOnce once = G_ONCE_INIT;
	return g_once(&once, start_library, NULL);
}

static bool table_info(int id, pfm_pmu_info_t *info)
{
	*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
	return library_started() && pfm.pfm_get_pmu_info(id, info) == PFM_SUCCESS;
}

static bool is_wanted(const pfm_pmu_info_t *info, const char *table)
{
	return table ? g_ascii_strcasecmp(info->name, table) == 0
		     : info->is_present && info->type == PFM_PMU_TYPE_CORE;
}

void model_event_free(struct model_event *event)
{
	g_array_unref(event->masks);
	g_free(event);
}

static struct model_event *model_event_at(int index)
{
	pfm_event_info_t info = { .size = sizeof(info) };
	pfm_pmu_info_t table;
	if (pfm.pfm_get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS ||
	    !table_info(info.pmu, &table) || table.type == PFM_PMU_TYPE_OS_GENERIC)
		return NULL;

	struct model_event *event = g_new(struct model_event, 1);
	*event = (struct model_event){ info.name, info.desc ? info.desc : "", info.code,
				       g_array_new(false, false, sizeof(struct unit_mask)) };
	for (int i = 0; i < info.nattrs; i++) {
		pfm_event_attr_info_t attr = { .size = sizeof(attr) };
		if (pfm.pfm_get_event_attr_info(index, i, PFM_OS_NONE, &attr) != PFM_SUCCESS ||
		    attr.type != PFM_ATTR_UMASK)
			continue;
		struct unit_mask mask = { attr.name, attr.desc ? attr.desc : "", attr.code,
					  attr.is_dfl, attr.equiv != NULL };
		g_array_append_val(event->masks, mask);
	}
	return event;
}

struct model_event *model_event_find(const char *name)
{
	int index = library_started() ? pfm.pfm_find_event(name) : -1;
	return index < 0 ? NULL : model_event_at(index);
}

GPtrArray *model_events(const char *table)
{
	GPtrArray *events = g_ptr_array_new_with_free_func((GDestroyNotify)model_event_free);
	pfm_pmu_info_t info;
	for (int id = 0; id < PFM_PMU_MAX; id++) {
		if (!table_info(id, &info) || !is_wanted(&info, table))
			continue;
		for (int i = info.first_event; i >= 0; i = pfm.pfm_get_event_next(i)) {
			struct model_event *event = model_event_at(i);
			if (event)
				g_ptr_array_add(events, event);
		}
	}
	return events;
}

const char *model_description(const char *table)
{
	const char *description = NULL;
	pfm_pmu_info_t info;
	// The architecture's common table is present beside the model's own, which is larger.
	for (int id = 0, most = 0; id < PFM_PMU_MAX; id++) {
		if (table_info(id, &info) && is_wanted(&info, table) && info.nevents > most) {
			most = info.nevents;
			description = info.desc;
		}
	}
	return description;
}

static enum lookup explain(const char *name, int status, GError **error)
{
	const char *table_end = strstr(name, "::");
	const char *own = table_end ? table_end + 2 : name;
	g_autofree char *bare = g_strndup(name, own - name + strcspn(own, ":."));
	g_autoptr(ModelEvent) event = model_event_find(bare);
	if (!event)
		return LOOKUP_ABSENT;

	g_autoptr(GString) masks = g_string_new(NULL);
	for (unsigned i = 0; i < event->masks->len; i++)
		g_string_append_printf(masks, "%s%s", i ? ", " : ". Its unit masks are ",
				       g_array_index(event->masks, struct unit_mask, i).name);
	fail(error, ERROR_USAGE, "%s: %s%s", name, pfm.pfm_strerror(status), masks->str);
	return LOOKUP_FAILED;
}

static bool claim_part(const GPtrArray *pmus, struct event_part *part, const char *name,
		       GError **error)
{
	for (unsigned i = 0; i < pmus->len; i++) {
		const struct pmu *pmu = pmus->pdata[i];
		if (pmu->type == part->attr.type) {
			pmu_claim_part(pmu, part);
			return true;
		}
	}
	if (part->attr.type != PERF_TYPE_RAW || pmus_count_cores(pmus) < 2)
		return true;
	return fail(error, ERROR_USAGE,
		    "%s: this CPU has several kinds of core, and the code may mean something else "
		    "on each. Give one PMU: PMU/config=%#llx/",
		    name, (unsigned long long)part->attr.config);
}

enum lookup model_lookup(const GPtrArray *pmus, struct kernel_event *event, const char *name,
			 GError **error)
{
	if (!library_started()) {
		if (load_error)
			fail(error, ERROR_UNSUPPORTED, "%s: %s", name, load_error->message);
		return load_error ? LOOKUP_FAILED : LOOKUP_ABSENT;
	}
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof(request) };
	int status = pfm.pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
						   PFM_OS_PERF_EVENT_EXT, &request);
	if (status != PFM_SUCCESS)
		return explain(name, status, error);
	// The library has its own names for the kernel's generic events; ours know hybrid CPUs.
	g_autoptr(ModelEvent) known = model_event_at(request.idx);
	if (!known)
		return LOOKUP_ABSENT;

	struct event_part *part = kernel_event_add_part(event, attr.type, attr.config);
	if (!claim_part(pmus, part, name, error))
		return LOOKUP_FAILED;
	part->attr.config1 = attr.config1;
	part->attr.config2 = attr.config2;
	if (!part->shared) {
		part->attr.exclude_user = attr.exclude_user;
		part->attr.exclude_kernel = attr.exclude_kernel;
		part->attr.exclude_host = attr.exclude_host;
		part->attr.exclude_guest = attr.exclude_guest;
		part->attr.precise_ip = attr.precise_ip;
	}
	if (!attr.freq && attr.sample_period)
		event->period = attr.sample_period;
	return LOOKUP_FOUND;
}

void model_list(GPtrArray *catalog)
{
	g_autoptr(GPtrArray) events = model_events(NULL);
	for (unsigned i = 0; i < events->len; i++) {
		const struct model_event *event = events->pdata[i];
		bool complete = event->masks->len == 0;
		for (unsigned j = 0; j < event->masks->len; j++)
			complete |= g_array_index(event->masks, struct unit_mask, j).is_default;
		if (complete)
			catalog_add(catalog, EVENT_MODEL, event->name, event->description);

		for (unsigned j = 0; j < event->masks->len; j++) {
			const struct unit_mask *mask =
				&g_array_index(event->masks, struct unit_mask, j);
			g_autofree char *name = g_strconcat(event->name, ":", mask->name, NULL);
			catalog_add(catalog, EVENT_MODEL, name, mask->description);
		}
	}
}
