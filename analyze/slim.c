#include "analyze/slim.h"

#include "analyze/frame_names.h"
#include "archive/object_facts.h"
#include "archive/profile_copy.h"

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
		frame->symbol = slimming->names[id].symbol;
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
	g_autofree struct frame_name *names = name_all_frames(profile, NULL, feedback);
	g_autofree bool *is_symbol_used = g_new0(bool, profile_len(profile, TABLE_SYMBOL));
	profile_for_each(profile, TABLE_FRAME, id)
		is_symbol_used[names[id].symbol] = true;
	g_autoptr(GArray) facts = object_facts_gather(profile);

	struct profile *slim = profile_new();
	profile_copy(slim, profile, edit_slim, &(struct slimming){ names, is_symbol_used, facts });
	return slim;
}

struct renaming {
	const struct frame_name *names;
	uint32_t nr_frames; // before the twins
};

static bool edit_names(struct profile *from, enum table_id table, uint32_t id, void *row,
		       void *user)
{
	const struct renaming *renaming = user;
	if (table != TABLE_FRAME)
		return true;
	if (id >= renaming->nr_frames)
		return false;
	const struct frame_name *name = &renaming->names[id];
	struct frame *frame = row;
	if (profile_location(from, name->location)->line) {
		frame->location = name->location;
		frame->symbol = name->symbol;
	}
	return true;
}

struct profile *profile_rename_frames(struct profile *profile, struct feedback *feedback)
{
	// A frame's own name would win over the files, so twins without one are named instead.
	uint32_t len = profile_len(profile, TABLE_FRAME);
	g_autoptr(GArray) originals = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GArray) twins = g_array_new(false, false, sizeof(uint32_t));
	for (uint32_t id = 1; id < len; id++) {
		struct frame frame = *profile_frame(profile, id);
		if (frame.kind == FRAME_NAMED || !frame.location ||
		    profile_location(profile, frame.location)->line)
			continue;
		uint32_t twin = profile_add_frame(
			profile, &(struct frame){ frame.offset, frame.object, frame.kind });
		g_array_append_val(originals, id);
		g_array_append_val(twins, twin);
	}
	g_autofree struct frame_name *found = g_new0(struct frame_name, twins->len + 1);
	symbolize(profile, (const uint32_t *)twins->data, twins->len,
		  &(struct symbolize_options){ 0 }, feedback, found);
	g_autofree struct frame_name *names = g_new0(struct frame_name, len);
	for (unsigned i = 0; i < twins->len; i++)
		names[g_array_index(originals, uint32_t, i)] = found[i];

	struct profile *renamed = profile_new();
	profile_copy(renamed, profile, edit_names, &(struct renaming){ names, len });
	return renamed;
}
