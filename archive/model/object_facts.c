#include "archive/model/object_facts.h"

#include "archive/model/blobs.h"

static void facts_clear(void *data)
{
	struct object_facts *facts = data;
	g_array_unref(facts->segments);
	g_array_unref(facts->links);
}

// The kinds are numbered from the strongest proof down. Among equals the latest knows most.
static void weigh_verdict(struct verdict *best, const struct verdict *verdict)
{
	uint32_t machine = verdict->machine ? verdict->machine : best->machine;
	if (!best->kind || verdict->kind <= best->kind)
		*best = *verdict;
	if (!best->machine)
		best->machine = machine;
}

GArray *object_facts_gather(const struct profile *profile)
{
	GArray *all = g_array_new(false, true, sizeof(struct object_facts));
	g_array_set_clear_func(all, facts_clear);
	g_array_set_size(all, profile_len(profile, TABLE_OBJECT));
	struct object_facts *facts = (struct object_facts *)all->data;
	for (uint32_t i = 0; i < all->len; i++) {
		facts[i].segments = g_array_new(false, false, sizeof(struct load_segment));
		facts[i].links = g_array_new(false, false, sizeof(struct link));
	}
	profile_for_each(profile, TABLE_LOAD_SEGMENT, id) {
		const struct load_segment *segment = profile_load_segment(profile, id);
		g_array_append_vals(facts[segment->object].segments, segment, 1);
	}
	profile_for_each(profile, TABLE_LINK, id) {
		const struct link *link = profile_link(profile, id);
		if (blob_is_present(profile, link->blob))
			g_array_append_vals(facts[link->object].links, link, 1);
	}
	profile_for_each(profile, TABLE_VERDICT, id) {
		const struct verdict *verdict = profile_verdict(profile, id);
		weigh_verdict(&facts[verdict->object].verdict, verdict);
	}
	return all;
}

const struct link *object_facts_link(const struct object_facts *facts, enum link_role role)
{
	for (uint32_t i = facts->links->len; i-- > 0;) {
		const struct link *link = &g_array_index(facts->links, struct link, i);
		if (link->role == role)
			return link;
	}
	return NULL;
}

const struct load_segment *load_segment_find(const GArray *segments, uint64_t offset)
{
	for (uint32_t i = 0; i < segments->len; i++) {
		const struct load_segment *segment =
			&g_array_index(segments, struct load_segment, i);
		if (offset - segment->offset < segment->size)
			return segment;
	}
	return NULL;
}

bool object_facts_address(const struct object_facts *facts, uint64_t offset, uint64_t *address)
{
	const struct load_segment *segment = load_segment_find(facts->segments, offset);
	if (segment)
		*address = offset - segment->offset + segment->address;
	return segment != NULL;
}

const struct load_segment *load_segment_at(const GArray *segments, uint64_t address)
{
	for (uint32_t i = 0; i < segments->len; i++) {
		const struct load_segment *row = &g_array_index(segments, struct load_segment, i);
		if (address - row->address < row->size)
			return row;
	}
	return NULL;
}

bool object_facts_offset(const struct object_facts *facts, uint64_t address, uint64_t *offset)
{
	const struct load_segment *segment = load_segment_at(facts->segments, address);
	if (segment)
		*offset = address - segment->address + segment->offset;
	return segment != NULL;
}

const char *link_role_name(enum link_role role)
{
	static const char *const names[] = {
		[ROLE_BINARY] = "binary", [ROLE_DEBUGINFO] = "debuginfo",
		[ROLE_DWZ] = "dwz",	  [ROLE_DWO] = "dwo",
		[ROLE_DWP] = "dwp",	  [ROLE_SOURCE] = "source",
	};
	return role >= ROLE_BINARY && role <= ROLE_SOURCE ? names[role] : "unknown";
}
