// The events that ophelp offers, and its two ways to print them.
#pragma once

#include <stdio.h>

#include "cli/oprofile/event_spec.h"

struct menu_item {
	char *name, *description;
	uint64_t code, least_count;
	struct model_event *model; // for its unit masks; may be NULL
};

struct event_menu {
	char *title;
	GPtrArray *items; // of struct menu_item
	GPtrArray *pmus;  // read once for all of them
};

/**
 * With a NULL @cpu_type, the events that can be sampled here, the default one first. Otherwise
 * those that libpfm4 knows for that model, which is named as OProfile or libpfm4 does.
 */
struct event_menu *event_menu_new(const char *cpu_type, GError **error);
void event_menu_free(struct event_menu *menu);
typedef struct event_menu EventMenu;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventMenu, event_menu_free)

/** The title that event_menu_new() would give, or NULL for an unknown @cpu_type. */
char *event_menu_title(const char *cpu_type, GError **error);

/** Names are compared in either case. Returns NULL if there is none. */
const struct menu_item *event_menu_find(const struct event_menu *menu, const char *name);

void event_menu_print(const struct event_menu *menu, FILE *out);

/** Valid against schemas/ophelp.xsd. */
bool event_menu_print_xml(const struct event_menu *menu, FILE *out, GError **error);
