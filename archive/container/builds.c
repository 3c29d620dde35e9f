#include "archive/container/builds.h"

#include "archive/elf/fingerprint.h"
#include "archive/elf/survey.h"
#include "archive/model/blobs.h"
#include "archive/model/object_facts.h"
#include "archive/model/profile_copy.h"
#include "base/hash.h"
#include "base/os/file.h"

struct side {
	struct profile *profile;
	GArray *facts;
	const char **fingerprints;
};

struct joining {
	struct side to, from;
	GHashTable *objects; // of @to: by instance, and by the hash of each binary
	struct feedback *feedback;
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

static void remember(struct joining *joining, uint32_t object, char kind, const char *detail)
{
	g_hash_table_insert(joining->objects, make_key(joining->to.profile, object, kind, detail),
			    GUINT_TO_POINTER(object));
}

static void index_objects(struct joining *joining)
{
	const struct profile *to = joining->to.profile;
	profile_for_each(to, TABLE_OBJECT, id) {
		if (profile_object(to, id)->kind != OBJECT_FILE)
			continue;
		remember(joining, id, 'i', instance_of(to, id));
		if (joining->to.fingerprints[id])
			remember(joining, id, 'h', joining->to.fingerprints[id]);
		const GArray *links = object_facts_at(joining->to.facts, id)->links;
		for (unsigned i = 0; i < links->len; i++) {
			const struct link *link = &g_array_index(links, struct link, i);
			if (link->role == ROLE_BINARY)
				remember(joining, id, 'h', hash_of(to, link));
		}
	}
}

static uint32_t find(const struct joining *joining, uint32_t object, char kind, const char *detail)
{
	g_autofree char *key = make_key(joining->from.profile, object, kind, detail);
	return GPOINTER_TO_UINT(g_hash_table_lookup(joining->objects, key));
}

/** What a side knows of an object's contents. */
typedef struct contents {
	char *fingerprint;	   // or NULL
	struct elf_survey *survey; // of its stored binary, or NULL
} Contents;

static void contents_clear(struct contents *contents)
{
	g_free(contents->fingerprint);
	elf_survey_free(contents->survey);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Contents, contents_clear)

static struct contents read_contents(const struct side *side, uint32_t object,
				     struct feedback *feedback)
{
	const struct link *link = binary_of(side, object);
	AUTO_CLOSE int fd = link ? blob_open(side->profile, link->blob, NULL) : -1;
	struct elf_survey *survey = fd < 0 ? NULL : elf_survey_read(fd, feedback, NULL);
	return (struct contents){ survey ? fingerprint_of(fd, survey->identity)
					 : g_strdup(side->fingerprints[object]),
				  survey };
}

/** A hash of the object's file, or NULL. */
static const char *mark_of(const struct side *side, uint32_t object)
{
	const struct link *link = binary_of(side, object);
	return link ? hash_of(side->profile, link) : side->fingerprints[object];
}

/** For objects with different marks. Two binaries are one build if one is the other stripped. */
static bool are_one_build(const struct joining *joining, uint32_t ours, uint32_t theirs)
{
	g_auto(Contents) a = read_contents(&joining->to, ours, joining->feedback);
	g_auto(Contents) b = read_contents(&joining->from, theirs, joining->feedback);
	return a.fingerprint && !g_strcmp0(a.fingerprint, b.fingerprint) &&
	       (!a.survey || !b.survey ||
		elf_identity_richness(a.survey->identity) !=
			elf_identity_richness(b.survey->identity));
}

static bool is_missing(const struct side *side, uint32_t object)
{
	return object_facts_at(side->facts, object)->verdict.kind == VERDICT_MISSING;
}

/** Returns the instance that @object is to have, which the caller frees. */
static char *choose_instance(const struct joining *joining, uint32_t object)
{
	const struct profile *from = joining->from.profile;
	const char *theirs = mark_of(&joining->from, object);
	uint32_t twin = theirs ? find(joining, object, 'h', theirs) : 0;
	if (twin)
		return g_strdup(instance_of(joining->to.profile, twin));

	const char *instance = instance_of(from, object);
	uint32_t namesake = find(joining, object, 'i', instance);
	const char *ours = namesake ? mark_of(&joining->to, namesake) : NULL;
	// Without a build ID, a file that could not be verified may be any other.
	bool has_id = profile_object(from, object)->build_id;
	if (theirs && (ours ? !are_one_build(joining, namesake, object)
			    : namesake && !has_id && is_missing(&joining->to, namesake)))
		return g_strdup(theirs);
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

void profile_add_builds(struct profile *to, struct profile *from, struct feedback *feedback)
{
	g_autoptr(GArray) ours = object_facts_gather(to);
	g_autoptr(GArray) theirs = object_facts_gather(from);
	g_autoptr(GHashTable) objects = string_map_new(NULL);
	g_autofree const char **our_prints = fingerprints_gather(to);
	g_autofree const char **their_prints = fingerprints_gather(from);
	struct joining joining = {
		{ to, ours, our_prints }, { from, theirs, their_prints }, objects, feedback
	};
	index_objects(&joining);
	profile_copy(to, from, set_instance, &joining);
}
