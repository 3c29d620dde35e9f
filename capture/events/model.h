// The events of particular CPU models, and their unit masks, as libpfm4 knows them.
#pragma once

#include "capture/events/sources.h"

struct unit_mask {
	const char *name, *description;
	uint64_t code;
	bool is_default;
	bool is_alias; // for another mask, perhaps with modifiers
};

/** Its strings are static. */
struct model_event {
	const char *name, *description;
	uint64_t code;
	GArray *masks; // of struct unit_mask; may be empty
};

void model_event_free(struct model_event *event);
typedef struct model_event ModelEvent;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModelEvent, model_event_free)

/** Returns this CPU's event @name, in either case, or NULL. */
struct model_event *model_event_find(const char *name);

/** The struct model_event of libpfm4's table @table, or with NULL of this CPU's cores. */
GPtrArray *model_events(const char *table);

/** What libpfm4 calls the model of @table, or with NULL this CPU. NULL if it does not know. */
const char *model_description(const char *table);

/** Looks up [TABLE::]NAME[:MASK]...[:MODIFIER=VALUE]... */
enum lookup model_lookup(const GPtrArray *pmus, struct kernel_event *event, const char *name,
			 GError **error);

void model_list(GPtrArray *catalog);
