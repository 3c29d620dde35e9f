#include "archive/objects/builds.h"

#include "archive/blobs.h"
#include "archive/object_facts.h"
#include "archive/objects/elf_identity.h"
#include "archive/profile_copy.h"
#include "base/file.h"
#include "base/hash.h"

#define STEP (64 * KIB)

struct side {
	struct profile *profile;
	GArray *facts;
};

struct joining {
	struct side to, from;
	GHashTable *objects; // of @to: by instance, and by the hash of each binary
};

static char *make_key(const struct profile *profile, uint32_t id, char kind, const char *detail)
{
	const struct object *object = profile_object(profile, id);
	return g_strdup_printf("%c %s\n%s\n%s", kind, detail,
			       profile_string(profile, object->build_id),
			       profile_string(profile, object->path));
}

static const char *instance_of(const struct profile *profile, uint32_t object)
{
	return profile_string(profile, profile_object(profile, object)->instance);
}

static const char *hash_of(const struct profile *profile, const struct link *link)
{
	return profile_string(profile, profile_blob(profile, link->blob)->sha256);
}

static const struct link *binary_of(const struct side *side, uint32_t object)
{
	return object_facts_link(object_facts_at(side->facts, object), ROLE_BINARY);
}

static void index_objects(struct joining *joining)
{
	const struct profile *to = joining->to.profile;
	profile_for_each(to, TABLE_OBJECT, id) {
		if (profile_object(to, id)->kind != OBJECT_FILE)
			continue;
		g_hash_table_insert(joining->objects, make_key(to, id, 'i', instance_of(to, id)),
				    GUINT_TO_POINTER(id));
		const GArray *links = object_facts_at(joining->to.facts, id)->links;
		for (unsigned i = 0; i < links->len; i++) {
			const struct link *link = &g_array_index(links, struct link, i);
			if (link->role == ROLE_BINARY)
				g_hash_table_insert(joining->objects,
						    make_key(to, id, 'h', hash_of(to, link)),
						    GUINT_TO_POINTER(id));
		}
	}
}

static uint32_t find(const struct joining *joining, uint32_t object, char kind, const char *detail)
{
	g_autofree char *key = make_key(joining->from.profile, object, kind, detail);
	return GPOINTER_TO_UINT(g_hash_table_lookup(joining->objects, key));
}

static bool have_same_bytes(int a, int b, const struct load_segment *segment)
{
	g_autofree char *left = g_malloc(STEP), *right = g_malloc(STEP);
	uint64_t end = segment->offset + segment->size;
	// The header says where the sections are, which stripping changes.
	for (uint64_t at = MAX(segment->offset, sizeof(Elf64_Ehdr)); at < end; at += STEP) {
		ssize_t size = MIN(end - at, STEP);
		if (fd_read_at(a, left, size, at) != size ||
		    fd_read_at(b, right, size, at) != size || memcmp(left, right, size) != 0)
			return false;
	}
	return true;
}

/** Whether one file is the other with fewer names. */
static bool differ_by_stripping(const struct joining *joining, const struct link *ours,
				const struct link *theirs)
{
	AUTO_CLOSE int a = blob_open(joining->to.profile, ours->blob, NULL);
	AUTO_CLOSE int b = blob_open(joining->from.profile, theirs->blob, NULL);
	g_autoptr(ElfIdentity) first = elf_identity_read(a, NULL);
	g_autoptr(ElfIdentity) second = elf_identity_read(b, NULL);
	if (!first || !second || !first->build_id || !elf_identity_same_layout(first, second) ||
	    elf_identity_richness(first) == elf_identity_richness(second))
		return false;
	for (unsigned i = 0; i < first->segments->len; i++)
		if (!have_same_bytes(a, b, &g_array_index(first->segments, struct load_segment, i)))
			return false;
	return true;
}

static bool is_missing(const struct side *side, uint32_t object)
{
	return object_facts_at(side->facts, object)->verdict.kind == VERDICT_MISSING;
}

/** Returns the instance that @object is to have, which the caller frees. */
static char *choose_instance(const struct joining *joining, uint32_t object)
{
	const struct profile *from = joining->from.profile;
	const struct link *theirs = binary_of(&joining->from, object);
	uint32_t twin = theirs ? find(joining, object, 'h', hash_of(from, theirs)) : 0;
	if (twin)
		return g_strdup(instance_of(joining->to.profile, twin));

	const char *instance = instance_of(from, object);
	uint32_t namesake = find(joining, object, 'i', instance);
	const struct link *ours = namesake ? binary_of(&joining->to, namesake) : NULL;
	// Without a build ID, a file that could not be verified may be any other.
	bool has_id = profile_object(from, object)->build_id;
	if (theirs && (ours ? !differ_by_stripping(joining, ours, theirs)
			    : namesake && !has_id && is_missing(&joining->to, namesake)))
		return g_strdup(hash_of(from, theirs));
	if (!theirs && ours && !has_id && is_missing(&joining->from, object))
		return g_strconcat("missing ", instance, NULL);
	return g_strdup(instance);
}

static bool set_instance(struct profile *from, enum table_id table, uint32_t id, void *row,
			 void *joining)
{
	struct object *object = row;
	if (table == TABLE_OBJECT && object->kind == OBJECT_FILE) {
		g_autofree char *instance = choose_instance(joining, id);
		object->instance = profile_add_string(from, instance);
	}
	return true;
}

void profile_add_builds(struct profile *to, struct profile *from)
{
	g_autoptr(GArray) ours = object_facts_gather(to);
	g_autoptr(GArray) theirs = object_facts_gather(from);
	g_autoptr(GHashTable) objects =
		g_hash_table_new_full(hash_string, g_str_equal, g_free, NULL);
	struct joining joining = { { to, ours }, { from, theirs }, objects };
	index_objects(&joining);
	profile_copy(to, from, set_instance, &joining);
}
