#include "analyze/rewrite/enrich.h"

#include "archive/elf/fingerprint.h"
#include "archive/elf/survey.h"
#include "archive/model/blobs.h"
#include "archive/model/object_facts.h"
#include "archive/model/profile_copy.h"
#include "base/hash.h"
#include "base/os/file.h"

struct enrichment {
	struct profile *profile;
	struct object_finder *finder;
	struct feedback *feedback;
	uint32_t nr_old_links;
	unsigned *gained;	   // by object: a bit for each role
	const char **fingerprints; // by object
};

/** What the archive has for one object. */
struct stored_files {
	int binary_fd;
	struct elf_survey *binary, *debug; // the richest, or NULL
	GHashTable *dwz_ids, *dwo_ids;
};

static void stored_files_clear(struct stored_files *stored)
{
	fd_clear(&stored->binary_fd);
	elf_survey_free(stored->binary);
	elf_survey_free(stored->debug);
	g_hash_table_unref(stored->dwz_ids);
	g_hash_table_unref(stored->dwo_ids);
}

/** Moves *@offer to *@best, and returns true, unless it is poorer: as naming chooses. */
static bool keep_richer(struct elf_survey **best, struct elf_survey **offer)
{
	if (*best &&
	    elf_identity_richness((*best)->identity) > elf_identity_richness((*offer)->identity))
		return false;
	elf_survey_free(*best);
	*best = g_steal_pointer(offer);
	return true;
}

static void add_stored(const struct enrichment *enrichment, const struct link *link,
		       struct stored_files *stored)
{
	const struct profile *profile = enrichment->profile;
	if (link->role == ROLE_SOURCE)
		return;
	g_autoptr(GError) error = NULL;
	AUTO_CLOSE int fd = blob_open(profile, link->blob, &error);
	g_autoptr(ElfSurvey) file =
		fd < 0 ? NULL : elf_survey_read(fd, enrichment->feedback, &error);
	if (!file) {
		feedback_note(enrichment->feedback, "the stored %s counts as absent: %s",
			      profile_string(profile, link->name), error->message);
	} else if (link->role == ROLE_BINARY) {
		if (keep_richer(&stored->binary, &file)) {
			fd_clear(&stored->binary_fd);
			stored->binary_fd = fd_steal(&fd);
		}
	} else if (link->role == ROLE_DEBUGINFO) {
		keep_richer(&stored->debug, &file);
	} else if (link->role == ROLE_DWZ) {
		const char *id = file->identity->supplement_id ?: file->identity->build_id;
		g_hash_table_add(stored->dwz_ids, g_strdup(id ?: ""));
	} else {
		for (unsigned i = 0; i < file->dwo_ids->len; i++)
			g_hash_table_add(stored->dwo_ids,
					 g_memdup2(&g_array_index(file->dwo_ids, uint64_t, i),
						   sizeof(uint64_t)));
	}
}

/** Whether the offsets that were recorded mean the same in @identity's file. */
static bool has_recorded_layout(const struct object_facts *facts,
				const struct elf_identity *identity)
{
	for (unsigned i = 0; i < facts->segments->len; i++) {
		const struct load_segment *recorded =
			&g_array_index(facts->segments, struct load_segment, i);
		bool is_there = false;
		for (unsigned j = 0; j < identity->segments->len && !is_there; j++) {
			const struct load_segment *segment =
				&g_array_index(identity->segments, struct load_segment, j);
			is_there = segment->offset == recorded->offset &&
				   segment->size == recorded->size &&
				   segment->address == recorded->address;
		}
		if (!is_there)
			return false;
	}
	return true;
}

static bool has_recorded_contents(const struct enrichment *enrichment, uint32_t object,
				  const struct found_binary *binary)
{
	const char *wanted = enrichment->fingerprints[object];
	g_autofree char *found = wanted ? fingerprint_of(binary->fd, binary->identity) : NULL;
	return !g_strcmp0(wanted, found);
}

static struct found_binary *find_better_binary(const struct enrichment *enrichment, uint32_t object,
					       const struct object_facts *facts,
					       const struct elf_identity *stored)
{
	const struct profile *profile = enrichment->profile;
	const struct object *row = profile_object(profile, object);
	struct object_query query = { profile_string(profile, row->path),
				      profile_string(profile, row->build_id), facts->verdict.mtime,
				      .is_offline = stored };
	// Only an ID can show that a different file is of the same build.
	if (stored && !row->build_id)
		return NULL;
	g_autoptr(GError) error = NULL;
	g_autoptr(FoundBinary) binary = object_finder_find(enrichment->finder, &query, &error);
	bool fits = binary && has_recorded_layout(facts, binary->identity);
	if (fits && !has_recorded_contents(enrichment, object, binary)) {
		feedback_note(enrichment->feedback, "%s is not used: it is another build of %s",
			      binary->name, query.path);
		return NULL;
	}
	if (fits &&
	    (!stored || elf_identity_richness(binary->identity) > elf_identity_richness(stored)))
		return g_steal_pointer(&binary);
	if (!stored && row->kind == OBJECT_FILE)
		feedback_note(enrichment->feedback, "%s is still missing: %s", query.path,
			      binary ? "the file that was found is laid out differently"
				     : error->message);
	return NULL;
}

/** Links a better binary than @stored, which may be NULL, to @object and returns it; or NULL. */
static struct found_binary *add_better_binary(const struct enrichment *enrichment, uint32_t object,
					      const struct object_facts *facts,
					      const struct elf_identity *stored)
{
	struct profile *profile = enrichment->profile;
	g_autoptr(FoundBinary) better = find_better_binary(enrichment, object, facts, stored);
	g_autoptr(GError) error = NULL;
	if (!better)
		return NULL;
	if (!object_link_file(profile, object, ROLE_BINARY, better->fd, better->name, &error)) {
		feedback_note(enrichment->feedback, "%s is not used: %s", better->name,
			      error->message);
		return NULL;
	}
	if (!stored)
		elf_identity_describe(better->identity, profile, object, better->verdict);
	return g_steal_pointer(&better);
}

static void enrich_object(const struct enrichment *enrichment, uint32_t object,
			  const struct object_facts *facts)
{
	struct profile *profile = enrichment->profile;
	__attribute__((cleanup(stored_files_clear))) struct stored_files stored = {
		.binary_fd = -1,
		.dwz_ids = string_set_new(),
		.dwo_ids = g_hash_table_new_full(hash_int64, g_int64_equal, g_free, NULL),
	};
	for (unsigned i = 0; i < facts->links->len; i++)
		add_stored(enrichment, &g_array_index(facts->links, struct link, i), &stored);
	struct held_companions held = { .dwz_ids = stored.dwz_ids, .dwo_ids = stored.dwo_ids };
	if (stored.debug) {
		held.debug = stored.debug->identity;
		held.debug_skeletons = stored.debug->skeletons;
	}

	g_autoptr(FoundBinary) better = add_better_binary(
		enrichment, object, facts, stored.binary ? stored.binary->identity : NULL);
	if (better) {
		object_finder_attach_companions(enrichment->finder, profile, object, better->fd,
						better->identity, &held);
	} else if (stored.binary) {
		held.binary_skeletons = stored.binary->skeletons;
		object_finder_attach_companions(enrichment->finder, profile, object,
						stored.binary_fd, stored.binary->identity, &held);
	} else {
		object_finder_attach_debuginfo(enrichment->finder, profile, object, &held);
	}
}

static bool has_gained(const struct enrichment *enrichment, uint32_t object, enum link_role role)
{
	return role < 32 && enrichment->gained[object] & 1U << role;
}

static bool drop_replaced(struct profile *from, enum table_id table, uint32_t id, void *row,
			  void *user)
{
	const struct enrichment *enrichment = user;
	if (table == TABLE_LINK) {
		const struct link *link = row;
		bool is_single = link->role == ROLE_BINARY || link->role == ROLE_DEBUGINFO ||
				 link->role == ROLE_DWZ;
		return id >= enrichment->nr_old_links || !is_single ||
		       !has_gained(enrichment, link->object, link->role);
	}
	if (table == TABLE_VERDICT) {
		const struct verdict *verdict = row;
		return (verdict->kind != VERDICT_MISSING && verdict->kind != VERDICT_OMITTED) ||
		       !has_gained(enrichment, verdict->object, ROLE_BINARY);
	}
	return true;
}

struct profile *profile_enrich(struct profile *profile, struct object_finder *finder,
			       struct feedback *feedback)
{
	uint32_t nr_objects = profile_len(profile, TABLE_OBJECT);
	g_autofree unsigned *gained = g_new0(unsigned, nr_objects);
	g_autofree const char **fingerprints = fingerprints_gather(profile);
	struct enrichment enrichment = { profile,  finder,
					 feedback, profile_len(profile, TABLE_LINK),
					 gained,   fingerprints };
	g_autoptr(GArray) facts = object_facts_gather(profile);
	profile_for_each(profile, TABLE_OBJECT, id) {
		enum object_kind kind = profile_object(profile, id)->kind;
		if (kind == OBJECT_FILE || kind == OBJECT_VDSO || kind == OBJECT_KERNEL ||
		    kind == OBJECT_MODULE)
			enrich_object(&enrichment, id, object_facts_at(facts, id));
		feedback_progress(feedback, "looking for files", id, nr_objects - 1);
	}
	for (uint32_t id = enrichment.nr_old_links; id < profile_len(profile, TABLE_LINK); id++)
		gained[profile_link(profile, id)->object] |= 1U << profile_link(profile, id)->role;

	struct profile *enriched = profile_new();
	profile_copy(enriched, profile, drop_replaced, &enrichment);
	return enriched;
}
