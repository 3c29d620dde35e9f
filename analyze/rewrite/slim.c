#include "analyze/rewrite/slim.h"

#include "archive/model/object_facts.h"
#include "archive/model/profile_copy.h"
#include "archive/symbols/symbolize.h"

struct slimming {
	const struct frame_name *names; // by frame
	const bool *is_symbol_used;
	const GArray *facts;
};

static bool edit_slim(struct profile *from, enum table_id table, uint32_t id, void *row, void *user)
{
	const struct slimming *slimming = user;
	struct frame *frame = row;
	struct verdict *verdict = row;
	switch (table) {
	case TABLE_FRAME:
		frame->location = slimming->names[id].location;
		frame->symbol = slimming->names[id].symbol ?: slimming->names[id].bounds;
		return true;
	case TABLE_SYMBOL:
		return slimming->is_symbol_used[id];
	case TABLE_VERDICT:
		if (object_facts_link(object_facts_at(slimming->facts, verdict->object),
				      ROLE_BINARY)) {
			verdict->kind = VERDICT_OMITTED;
			verdict->reason = profile_add_string(from, "the archive was slimmed");
		}
		return true;
	default:
		return table != TABLE_LINK;
	}
}

struct profile *profile_slim(struct profile *profile, struct feedback *feedback)
{
	g_autofree struct frame_name *names = name_all_stacks(profile, NULL, feedback);
	g_autofree bool *is_symbol_used = g_new0(bool, profile_len(profile, TABLE_SYMBOL));
	profile_for_each(profile, TABLE_FRAME, id)
		is_symbol_used[names[id].symbol ?: names[id].bounds] = true;
	g_autoptr(GArray) facts = object_facts_gather(profile);

	struct profile *slim = profile_new();
	profile_copy(slim, profile, edit_slim, &(struct slimming){ names, is_symbol_used, facts });
	return slim;
}
