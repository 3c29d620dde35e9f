#include "cli/oprofile/event_menu.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"
#include "capture/events/catalog.h"
#include "capture/events/pmu.h"
#include "capture/samplers/timer/timer.h"
#include "formats/out/encoders/xml_stream.h"

// The kernel places events on counters, so any is as good as another.
#define ANY_COUNTER "255"

// Where libpfm4's name for a model is not the last part of OProfile's.
static const struct {
	const char *cpu_type, *table;
} tables[] = {
	{ "i386/arch_perfmon", "ix86arch" },
	{ "i386/core_2", "core" },
	{ "i386/core", "coreduo" },
	{ "i386/core_i7", "nhm" },
	{ "i386/nehalem", "nhm" },
	{ "i386/westmere", "wsm" },
	{ "i386/sandybridge", "snb" },
	{ "i386/ivybridge", "ivb" },
	{ "i386/haswell", "hsw" },
	{ "i386/broadwell", "bdw" },
	{ "i386/skylake", "skl" },
	{ "i386/silvermont", "slm" },
	{ "i386/goldmont", "glm" },
	{ "i386/knightslanding", "knl" },
	{ "i386/p4", "netburst" },
	{ "i386/p4-ht", "netburst" },
	{ "i386/athlon", "amd64_k7" },
	{ "x86-64/hammer", "amd64_k8_revg" },
	{ "x86-64/family10", "amd64_fam10h_istanbul" },
	{ "x86-64/family11h", "amd64_fam11h_turion" },
	{ "x86-64/family12h", "amd64_fam12h_llano" },
	{ "x86-64/family14h", "amd64_fam14h_bobcat" },
	{ "x86-64/family15h", "amd64_fam15h_interlagos" },
	{ "arm/armv8-ca53", "arm_ac53" },
	{ "arm/armv8-ca57", "arm_ac57" },
	{ "arm/armv8-xgene", "arm_xgene" },
};

static const char *table_of(const char *cpu_type)
{
	for (unsigned i = 0; i < G_N_ELEMENTS(tables); i++)
		if (g_str_equal(tables[i].cpu_type, cpu_type))
			return tables[i].table;
	return text_base_name(cpu_type);
}

char *event_menu_title(const char *cpu_type, GError **error)
{
	if (cpu_type) {
		const char *description = model_description(table_of(cpu_type));
		if (!description)
			fail(error, ERROR_NOT_FOUND,
			     "no event table for the CPU type '%s'; try one like i386/skylake",
			     cpu_type);
		return g_strdup(description);
	}
	g_autoptr(KernelEvent) usual = kernel_event_default();
	const char *description = model_description(NULL);
	return g_strdup(kernel_event_is_clock(usual) ? "CPU with timer interrupt"
			: description		     ? description
						     : "CPU with generic counters");
}

static void item_free(void *data)
{
	struct menu_item *item = data;
	g_free(item->name);
	g_free(item->description);
	g_clear_pointer(&item->model, model_event_free);
	g_free(item);
}

void event_menu_free(struct event_menu *menu)
{
	g_free(menu->title);
	g_ptr_array_unref(menu->items);
	g_ptr_array_unref(menu->pmus);
	g_free(menu);
}

const struct menu_item *event_menu_find(const struct event_menu *menu, const char *name)
{
	for (unsigned i = 0; i < menu->items->len; i++) {
		const struct menu_item *item = menu->items->pdata[i];
		if (g_ascii_strcasecmp(item->name, name) == 0)
			return item;
	}
	return NULL;
}

static struct menu_item *add_item(struct event_menu *menu, const char *name,
				  const char *description)
{
	struct menu_item *item = g_new(struct menu_item, 1);
	*item = (struct menu_item){ text_clean(name), text_clean(description),
				    .least_count = LEAST_HARDWARE_COUNT };
	g_ptr_array_add(menu->items, item);
	return item;
}

/** Adds @name if @spelling, which is opar's for it, can be sampled. */
static struct menu_item *add_if_it_opens(struct event_menu *menu, const char *name,
					 const char *spelling, const char *description)
{
	g_autoptr(KernelEvent) event =
		event_menu_find(menu, name) ? NULL
					    : kernel_event_parse_among(menu->pmus, spelling, NULL);
	if (!event || !timer_or_kernel_settle(event, NULL))
		return NULL;
	struct menu_item *item = add_item(menu, name, description);
	item->code = event->parts[0].attr.config & UINT32_MAX;
	item->least_count = event_spec_least_count(event);
	return item;
}

static void add_model_events(struct event_menu *menu, const char *table)
{
	g_autoptr(GPtrArray) events = model_events(table);
	for (unsigned i = 0; i < events->len; i++) {
		const struct model_event *event = events->pdata[i];
		const struct unit_mask *mask = event_spec_default_mask(event);
		g_autofree char *spelling =
			g_strjoin(":", event->name, mask ? mask->name : NULL, NULL);
		struct menu_item *item =
			table ? add_item(menu, event->name, event->description)
			      : add_if_it_opens(menu, event->name, spelling, event->description);
		if (item) {
			item->code = event->code;
			item->model = g_memdup2(event, sizeof(*event));
			g_array_ref(event->masks);
		}
	}
}

static void add_local_events(struct event_menu *menu)
{
	g_autoptr(KernelEvent) usual = kernel_event_default();
	g_autoptr(GPtrArray) catalog =
		catalog_read(1U << EVENT_HARDWARE | 1U << EVENT_SOFTWARE | 1U << EVENT_CACHE);
	for (unsigned i = 0; i < catalog->len; i++) {
		const struct catalog_entry *entry = catalog->pdata[i];
		if (add_if_it_opens(menu, entry->name, entry->name, entry->description) &&
		    g_str_equal(entry->name, usual->name))
			g_ptr_array_insert(
				menu->items, 0,
				g_ptr_array_steal_index(menu->items, menu->items->len - 1));
	}
	add_model_events(menu, NULL);
	for (const struct common_event *common = common_events; common->name; common++) {
		g_autofree char *description = g_strconcat("The same as ", common->generic, NULL);
		add_if_it_opens(menu, common->name, common->generic, description);
	}
}

struct event_menu *event_menu_new(const char *cpu_type, GError **error)
{
	char *title = event_menu_title(cpu_type, error);
	if (!title)
		return NULL;
	g_autoptr(EventMenu) menu = g_new(struct event_menu, 1);
	*menu = (struct event_menu){ title, g_ptr_array_new_with_free_func(item_free),
				     pmus_read() };
	if (cpu_type)
		add_model_events(menu, table_of(cpu_type));
	else
		add_local_events(menu);

	if (!menu->items->len) {
		g_autoptr(KernelEvent) usual = kernel_event_default();
		if (kernel_event_settle(usual, EVENT_FOR_SAMPLING, error))
			fail(error, ERROR_NOT_FOUND, "there are no events for %s", title);
		return NULL;
	}
	return g_steal_pointer(&menu);
}

static void print_masks(const struct model_event *event, FILE *out)
{
	fprintf(out, "\tUnit masks (default %s)\n\t----------\n",
		event_spec_default_mask(event)->name);
	for (unsigned i = 0; i < event->masks->len; i++) {
		const struct unit_mask *mask = &g_array_index(event->masks, struct unit_mask, i);
		g_autofree char *description = text_clean(mask->description);
		fprintf(out, "\t0x%02" PRIx64 ": (name=%s) %s\n", mask->code, mask->name,
			description);
	}
}

void event_menu_print(const struct event_menu *menu, FILE *out)
{
	fprintf(out, "oprofile: available events for CPU type \"%s\"\n\n", menu->title);
	for (unsigned i = 0; i < menu->items->len; i++) {
		const struct menu_item *item = menu->items->pdata[i];
		fprintf(out, "%s: (counter: all)\n\t%s (min count: %" PRIu64 ")\n", item->name,
			item->description, item->least_count);
		if (item->model && item->model->masks->len)
			print_masks(item->model, out);
	}
}

// Eclipse reads masks as 32-bit integers. Wider ones can still be given by name.
static void put_masks(struct xml_stream *xml, const struct model_event *event)
{
	const struct unit_mask *usual = event_spec_default_mask(event);
	if (!usual || usual->code > INT32_MAX)
		return;
	xml_open(xml, "unit_masks");
	xml_set_number(xml, "default", usual->code);
	xml_set_bytes(xml, "category", event->masks->len == 1 ? "mandatory" : "exclusive");
	for (unsigned i = 0; i < event->masks->len; i++) {
		const struct unit_mask *mask = &g_array_index(event->masks, struct unit_mask, i);
		if (mask->code > INT32_MAX)
			continue;
		xml_open(xml, "unit_mask");
		xml_set_bytes(xml, "name", mask->name);
		xml_set_number(xml, "mask", mask->code);
		xml_set_bytes(xml, "desc", mask->description);
		xml_close(xml);
	}
	xml_close(xml);
}

bool event_menu_print_xml(const struct event_menu *menu, FILE *out, GError **error)
{
	struct xml_stream stream = xml_stream_start_bare(out), *xml = &stream;
	xml_open(xml, "help_events");
	xml_set_bytes(xml, "schemaversion", "2.0");
	xml_open(xml, "header");
	xml_set_bytes(xml, "title", menu->title);
	xml_set_bytes(xml, "doc",
		      "opar events lists more: tracepoints and the events of other PMUs");
	xml_close(xml);

	for (unsigned i = 0; i < menu->items->len; i++) {
		const struct menu_item *item = menu->items->pdata[i];
		xml_open(xml, "event");
		xml_set_bytes(xml, "event_name", item->name);
		xml_set_bytes(xml, "desc", item->description);
		xml_set_bytes(xml, "counter_mask", ANY_COUNTER);
		xml_set_number(xml, "min_count", item->least_count);
		if (item->model)
			put_masks(xml, item->model);
		xml_close(xml);
	}
	return xml_stream_finish(xml, error);
}
