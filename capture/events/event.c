// The event itself: its lifetime, and what follows from its parts.
#include <string.h>

#include "capture/events/sources.h"

void kernel_event_free(struct kernel_event *event)
{
	if (!event)
		return;
	for (unsigned i = 0; i < event->nr_parts; i++) {
		g_free(event->parts[i].pmu);
		g_clear_pointer(&event->parts[i].cpus, g_array_unref);
	}
	g_free(event->parts);
	g_free(event->name);
	g_free(event->unit);
	g_free(event->config);
	g_free(event->tracepoint);
	g_strfreev(event->attributes);
	g_free(event);
}

GPtrArray *kernel_event_list_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)kernel_event_free);
}

struct event_part *kernel_event_add_part(struct kernel_event *event, uint32_t type, uint64_t config)
{
	event->parts = g_renew(struct event_part, event->parts, event->nr_parts + 1);
	struct event_part *part = &event->parts[event->nr_parts++];
	memset(part, 0, sizeof(*part));
	part->attr.size = sizeof(part->attr);
	part->attr.type = type;
	part->attr.config = config;
	// Some cores cannot count inside guests at all, whereas other PMUs refuse any exclusion.
	part->attr.exclude_guest =
		type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
	return part;
}

struct kernel_event *kernel_event_new_tracker(void)
{
	struct kernel_event *event = g_new0(struct kernel_event, 1);
	event->name = g_strdup("tracking of processes");
	struct event_part *part =
		kernel_event_add_part(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	part->attr.exclude_kernel = part->attr.exclude_hv = 1;
	return event;
}

bool kernel_event_is_of_scheduler(const struct kernel_event *event)
{
	return event->tracepoint && g_str_has_prefix(event->tracepoint, "sched:");
}

bool kernel_event_is_clock(const struct kernel_event *event)
{
	const struct perf_event_attr *attr = &event->parts[0].attr;
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool kernel_event_is_hardware(const struct kernel_event *event)
{
	uint32_t type = event->parts[0].attr.type;
	return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT;
}

bool event_part_covers(const struct event_part *part, int cpu)
{
	if (cpu < 0 || !part->cpus)
		return true;
	for (unsigned i = 0; i < part->cpus->len; i++)
		if (g_array_index(part->cpus, int, i) == cpu)
			return true;
	return false;
}

static void describe_part(GString *text, const struct event_part *part)
{
	const struct perf_event_attr *attr = &part->attr;
	if (part->pmu)
		g_string_append_printf(text, "pmu=%s,", part->pmu);
	g_string_append_printf(text, "type=%u,config=0x%llx", attr->type,
			       (unsigned long long)attr->config);
	const struct {
		const char *name;
		unsigned long long value;
	} fields[] = {
		{ "config1", attr->config1 },		{ "config2", attr->config2 },
		{ "exclude_user", attr->exclude_user }, { "exclude_kernel", attr->exclude_kernel },
		{ "exclude_host", attr->exclude_host }, { "precise_ip", attr->precise_ip },
	};
	for (unsigned i = 0; i < G_N_ELEMENTS(fields); i++)
		if (fields[i].value)
			g_string_append_printf(text,
					       fields[i].value > 9 ? ",%s=0x%llx" : ",%s=%llu",
					       fields[i].name, fields[i].value);
}

void kernel_event_describe(struct kernel_event *event)
{
	GString *text = g_string_new(NULL);
	for (unsigned i = 0; i < event->nr_parts; i++) {
		if (i)
			g_string_append(text, " + ");
		describe_part(text, &event->parts[i]);
	}
	g_free(event->config);
	event->config = g_string_free(text, false);
}
