#include "archive/container/loader.h"

#include <inttypes.h>
#include <string.h>

#include "archive/container/builds.h"
#include "archive/container/chunk.h"
#include "archive/container/manifest.h"
#include "archive/model/blobs.h"
#include "archive/model/recorded.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "base/text.h"
#include "base/version.h"

#define MAX_HEADER_SIZE (64 * KIB)
#define MAX_MANIFEST_SIZE (16 * MIB)
#define MAX_FAULT_NOTES 10

struct loader {
	struct loading *loading;
	struct profile *profile;
	const char *name;
	struct member_source *source;
	struct member_list *members;
	struct manifest manifest;
	struct container_summary *summary;
	GArray *blobs;	    // the ids of those that this archive has rows for
	uint32_t nr_used;   // members
	bool is_unfinished; // a piece that was still growing, which is no fault
};

struct chunk_id {
	uint32_t segment, index;
};

void loading_note_loss(struct loading *loading, const char *name, const char *format, ...)
{
	loading->profile->incomplete = true;
	if (loading->summary.nr_faults++ >= MAX_FAULT_NOTES)
		return;
	g_autofree char *text = TEXT_OF_ARGUMENTS(format);
	feedback_note(loading->feedback, "%s is incomplete: %s", name, text);
}

// What is absent costs a rewrite nothing. Any other loss leaves bytes that were not understood.
#define note_absence(loader, ...) loading_note_loss((loader)->loading, (loader)->name, __VA_ARGS__)
#define note_loss(loader, ...)                                                                     \
	((loader)->summary->has_unread = true, note_absence(loader, __VA_ARGS__))

static const struct member_place *find_member(const struct loader *loader, const char *name)
{
	return g_hash_table_lookup(loader->members->places, name);
}

// Returns whether the manifest was read.
static bool read_manifest(struct loader *loader, GError **fault)
{
	const struct member_place *place = find_member(loader, MEMBER_MANIFEST);
	g_autoptr(GBytes) text = place ? member_load(loader->source, MEMBER_MANIFEST, *place,
						     MAX_MANIFEST_SIZE, fault)
				       : NULL;
	return text && manifest_decode(&loader->manifest, text, fault);
}

static bool read_header_and_manifest(struct loader *loader, GError **error)
{
	const struct member_place *place = find_member(loader, MEMBER_HEADER);
	g_autoptr(GBytes) text = place && place->size <= MAX_HEADER_SIZE
					 ? member_read(loader->source, MEMBER_HEADER, *place, NULL)
					 : NULL;
	g_autoptr(GError) fault = NULL;
	struct header header = { 0 };
	bool has_header = text && header_decode(&header, text, &fault);
	if (g_error_matches(fault, OPAR_ERROR, ERROR_UNSUPPORTED))
		return fail(error, ERROR_UNSUPPORTED, "%s", fault->message);
	if (!has_header && g_hash_table_size(loader->members->places) <= (place ? 1 : 0))
		return fail(error, ERROR_INVALID,
			    "it is cut or damaged at its very start; copy it again");

	g_clear_error(&fault);
	bool has_manifest = read_manifest(loader, &fault);
	loader->nr_used += has_header + has_manifest;
	loader->summary->version = header.version;
	loader->summary->has_unread |= header.has_unknown_keys || loader->manifest.has_unknown_keys;
	if (!has_header ||
	    (has_manifest && !g_str_equal(header.sha256, loader->manifest.header_sha256))) {
		loader->summary->version = OPAR_FORMAT_VERSION;
		note_loss(loader, "its header is damaged; copy it again if you can");
	}
	bool grows = (loader->loading->find_file || loader->loading->bundled_files) && header.grows;
	loader->is_unfinished = grows && (!has_manifest || loader->members->cut);
	loader->summary->nr_unfinished += loader->is_unfinished;
	if (fault)
		note_loss(loader, "its manifest is damaged: %s", fault->message);
	else if (!has_manifest && !grows)
		note_loss(loader, "it ends early, because the recorder is still running or was "
				  "killed, or the copy is cut. What came before is used; if it is "
				  "a copy, copy it again");
	return true;
}

static void note_container_faults(struct loader *loader)
{
	const struct member_list *members = loader->members;
	bool has_manifest = find_member(loader, MEMBER_MANIFEST);
	if (members->nr_gaps)
		note_loss(loader,
			  "a tar header in it is damaged, and %" PRIu64 " bytes in %u %s passed "
			  "over; copy it again if you can",
			  members->gaps_size, members->nr_gaps,
			  members->nr_gaps == 1 ? "place are" : "places are");
	// Less than a member and an end mark cannot have been an archive.
	if (has_manifest && members->rest_size > TAR_END_SIZE)
		note_loss(loader, "%" PRIu64 " bytes after its end cannot be read",
			  members->rest_size);
	bool is_untidy =
		members->untidy || (!loader->is_unfinished && (members->cut || members->rest_size));
	loader->summary->has_unread |= is_untidy;
	if (is_untidy && !loader->summary->nr_faults) {
		loader->summary->nr_faults++;
		feedback_note(loader->loading->feedback,
			      "%s has damaged padding, a cut end mark or stray bytes after its end",
			      loader->name);
	}
	if (loader->manifest.inputs_incomplete)
		note_absence(loader, "it was made from an input that was cut or damaged");
	loader->loading->is_damaged |= members->nr_gaps > 0;
}

static int compare_chunks(const void *left, const void *right)
{
	const struct chunk_id *a = left, *b = right;
	return COMPARE(a->segment, b->segment) ?: COMPARE(a->index, b->index);
}

static GArray *list_chunks(struct loader *loader)
{
	GArray *chunks = g_array_new(false, false, sizeof(struct chunk_id));
	GHashTableIter iterator;
	void *name;
	g_hash_table_iter_init(&iterator, loader->members->places);
	while (g_hash_table_iter_next(&iterator, &name, NULL)) {
		if (!g_str_has_prefix(name, "segments/"))
			continue;
		char *end;
		struct chunk_id id = { strtoul((char *)name + strlen("segments/"), &end, 10) };
		id.index = *end ? strtoul(end + 1, NULL, 10) : 0;
		g_autofree char *proper =
			g_strdup_printf(MEMBER_CHUNK_FORMAT, id.segment, id.index);
		if (g_str_equal(name, proper))
			g_array_append_val(chunks, id);
	}
	g_array_sort(chunks, compare_chunks);
	return chunks;
}

/** The first chunk that the manifest or a later chunk shows to be absent. */
static bool find_absent_chunk(const struct loader *loader, const GArray *chunks,
			      struct chunk_id *absent)
{
	const GArray *listed = loader->manifest.nr_chunks;
	*absent = (struct chunk_id){ 0 };
	for (uint32_t i = 0;; i++, absent->index++) {
		const struct chunk_id *id =
			i < chunks->len ? &g_array_index(chunks, struct chunk_id, i) : NULL;
		uint32_t nr_listed = absent->segment < listed->len
					     ? g_array_index(listed, uint32_t, absent->segment)
					     : 1;
		if ((!id || id->segment != absent->segment) && absent->index >= nr_listed)
			*absent = (struct chunk_id){ absent->segment + 1 };
		if (!id)
			return absent->segment < listed->len;
		if (compare_chunks(id, absent))
			return true;
	}
}

// If one header is all that an archive has lost, and a chunk is absent, then it was that chunk's.
static void name_the_nameless(struct loader *loader)
{
	if (!loader->members->nameless.size)
		return;
	g_autoptr(GArray) chunks = list_chunks(loader);
	struct chunk_id id;
	if (!find_absent_chunk(loader, chunks, &id))
		return;
	g_autofree char *name = g_strdup_printf(MEMBER_CHUNK_FORMAT, id.segment, id.index);
	member_list_add(loader->members, name, loader->members->nameless);
}

static void add_sizes(struct loader *loader)
{
	GHashTableIter iterator;
	void *name, *place;
	g_hash_table_iter_init(&iterator, loader->members->places);
	while (g_hash_table_iter_next(&iterator, &name, &place))
		if (g_str_has_prefix(name, "files/"))
			loader->summary->files_size += ((struct member_place *)place)->size;
		else if (g_str_has_prefix(name, "segments/"))
			loader->summary->tables_size += ((struct member_place *)place)->size;
}

static bool check_expansion(const struct loader *loader, uint64_t size, GError **error)
{
	if (size > expansion_limit(loader->summary->tables_size))
		return fail(error, ERROR_LIMIT,
			    "the tables expand past the limit of %d times their size",
			    LIMIT_EXPANSION);
	return size <= LIMIT_TABLES_SIZE ||
	       fail(error, ERROR_LIMIT, "the tables expand past the limit of 4 GiB");
}

// By the sizes that the chunks announce, so that a refusal comes before any of them is expanded.
static bool check_chunk_sizes(struct loader *loader, const GArray *chunks, GError **error)
{
	for (uint32_t i = 0; i < chunks->len; i++) {
		struct chunk_id id = g_array_index(chunks, struct chunk_id, i);
		g_autofree char *name = g_strdup_printf(MEMBER_CHUNK_FORMAT, id.segment, id.index);
		uint64_t own =
			member_expanded_size(loader->source, name, *find_member(loader, name));
		loader->loading->expanded_size += MIN(own, LIMIT_MEMBER_SIZE);
	}
	return check_expansion(loader, loader->loading->expanded_size, error);
}

static bool load_chunk(struct loader *loader, struct chunk_decoder *decoder, const char *name,
		       GError **error)
{
	const struct member_place *place = find_member(loader, name);
	if (!place)
		return fail(error, ERROR_INVALID, "it is absent");
	g_autoptr(GBytes) chunk =
		member_load(loader->source, name, *place, LIMIT_MEMBER_SIZE, error);
	if (!chunk ||
	    !chunk_decode(decoder, g_bytes_get_data(chunk, NULL), g_bytes_get_size(chunk), error))
		return false;
	loader->nr_used++;
	// A byte of a chunk can become a row of hundreds.
	size_t memory = profile_memory(loader->profile) + chunk_decoder_memory(decoder);
	if (loader->profile != loader->loading->profile)
		memory += profile_memory(loader->loading->profile);
	return check_expansion(loader, memory - MIN(memory, loader->loading->memory_before), error);
}

// Later chunks use the ids of earlier ones, so a segment ends at its first bad chunk.
static bool load_segment(struct loader *loader, uint32_t segment, uint64_t nr_chunks,
			 GError **error)
{
	g_autoptr(ChunkDecoder) decoder = chunk_decoder_new(loader->profile);
	for (uint64_t i = 0; i < nr_chunks; i++) {
		g_autofree char *name = g_strdup_printf(MEMBER_CHUNK_FORMAT, segment, (unsigned)i);
		g_autoptr(GError) fault = NULL;
		if (load_chunk(loader, decoder, name, &fault))
			continue;
		if (fault->code == ERROR_LIMIT || fault->code == ERROR_UNSUPPORTED)
			return fail(error, fault->code, "member %s: %s", name, fault->message);
		note_loss(loader,
			  "member %s is damaged (%s), which costs %" PRIu64
			  " of its segment's %" PRIu64 " chunks; copy it again if you can",
			  name, fault->message, nr_chunks - i, nr_chunks);
		loader->loading->is_damaged = true;
		break;
	}
	loader->summary->has_unread |= chunk_decoder_has_skipped(decoder);
	chunk_decoder_list_blobs(decoder, loader->blobs);
	return true;
}

static bool load_segments(struct loader *loader, GError **error)
{
	g_autoptr(GArray) chunks = list_chunks(loader);
	if (!check_chunk_sizes(loader, chunks, error))
		return false;
	const GArray *listed = loader->manifest.nr_chunks;
	uint32_t nr_listed_found = 0;
	for (uint32_t i = 0; i < chunks->len; i++) {
		struct chunk_id id = g_array_index(chunks, struct chunk_id, i);
		if (i + 1 < chunks->len &&
		    g_array_index(chunks, struct chunk_id, i + 1).segment == id.segment)
			continue;
		uint64_t nr_chunks = id.index + 1ULL;
		if (id.segment < listed->len) {
			nr_chunks = MAX(nr_chunks, g_array_index(listed, uint32_t, id.segment));
			nr_listed_found++;
		}
		if (!load_segment(loader, id.segment, nr_chunks, error))
			return false;
		if (!loader->loading->is_quiet)
			feedback_progress(loader->loading->feedback, "reading", i + 1, chunks->len);
	}
	loader->loading->is_damaged |= nr_listed_found < listed->len;
	if (nr_listed_found < listed->len)
		note_loss(loader, "%u of its segments are absent", listed->len - nr_listed_found);
	return true;
}

static void attach_blob(struct loader *loader, uint32_t id)
{
	const struct blob *blob = profile_blob(loader->profile, id);
	const char *sha256 = profile_string(loader->profile, blob->sha256);
	g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct member_place));
	const struct bundled_files *beside = loader->loading->bundled_files;
	const struct member_list *members = beside ? beside->members : loader->members;
	uint64_t stored_size = 0;
	for (uint32_t i = 0; i < content_nr_parts(blob->size); i++) {
		g_autofree char *name = g_strdup_printf(MEMBER_PART_FORMAT, sha256, i);
		const struct member_place *place = g_hash_table_lookup(members->places, name);
		if (!place) {
			note_absence(loader, "member %s is absent", name);
			return;
		}
		g_array_append_vals(places, place, 1);
		stored_size += place->size;
	}
	if (blob->size > expansion_limit(stored_size)) {
		note_loss(loader, "file %s expands past the limit of %d times its size", sha256,
			  LIMIT_EXPANSION);
		return;
	}
	g_autoptr(Content) content = member_source_file(beside ? beside->source : loader->source,
							sha256, blob->size, places);
	loader->nr_used += places->len;
	bool is_new = !beside || g_hash_table_add(beside->met, g_strdup(sha256));
	if (beside && is_new)
		loader->summary->files_size += stored_size;
	g_autoptr(GError) fault = NULL;
	if (is_new && loader->loading->checks_files && !content_verify(content, &fault)) {
		feedback_note(loader->loading->feedback, "%s: %s", blob_name(loader->profile, id),
			      fault->message);
		loader->summary->nr_faults++;
		loader->summary->has_unread = true;
	}
	blob_add(loader->profile, content);
}

static void attach_from_store(struct loader *loader, uint32_t id)
{
	const struct blob *blob = profile_blob(loader->profile, id);
	struct content *content = loader->loading->find_file(
		loader->loading->user, profile_string(loader->profile, blob->sha256), blob->size,
		blob_name(loader->profile, id));
	if (content)
		blob_add(loader->profile, content);
}

static void attach_blobs(struct loader *loader)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(hash_direct, NULL);
	for (uint32_t i = 0; i < loader->blobs->len; i++) {
		uint32_t id = g_array_index(loader->blobs, uint32_t, i);
		if (g_hash_table_add(seen, GUINT_TO_POINTER(id)))
			(loader->loading->find_file ? attach_from_store : attach_blob)(loader, id);
		if (loader->loading->checks_files && !loader->loading->is_quiet)
			feedback_progress(loader->loading->feedback, "checking files", i + 1,
					  loader->blobs->len);
	}
}

static bool load(struct loader *loader, GError **error)
{
	if (!read_header_and_manifest(loader, error))
		return false;
	note_container_faults(loader);
	name_the_nameless(loader);
	add_sizes(loader);
	loader->loading->is_damaged |= loader->members->has_others && !loader->summary->tables_size;
	if (!load_segments(loader, error))
		return false;
	attach_blobs(loader);
	loader->summary->has_unread |= loader->members->has_others ||
				       loader->nr_used < g_hash_table_size(loader->members->places);
	return true;
}

// A store and its copy have pieces in common. What else is given twice may be meant so.
static void settle_repeats(struct loading *loading, const char *name,
			   const struct profile_mark *before)
{
	enum repeat repeat = profile_find_repeat(loading->profile, before);
	bool is_piece = loading->find_file || loading->bundled_files;
	// One that has grown since may share its first spans, which then do not show as added.
	bool is_known_piece = is_piece && profile_len(loading->profile, TABLE_SOURCE) ==
						  before->lens[TABLE_SOURCE];
	if (repeat == REPEAT_ALL && is_piece)
		profile_rewind(loading->profile, before);
	else if ((repeat || is_known_piece) && loading->profile->samples.len > before->samples.len)
		feedback_note_alike(
			loading->feedback, "inputs that repeat others",
			"%s repeats a part of an earlier input, whose samples count twice", name);
}

bool loading_add(struct loading *loading, const char *name, struct member_source *source,
		 struct member_list *members, GError **error)
{
	g_autoptr(GArray) blobs = g_array_new(false, false, sizeof(uint32_t));
	// Only files can tell builds apart, and loading in place spares a copy.
	g_autoptr(Profile) own =
		profile_len(loading->profile, TABLE_VERDICT) > 1 ? profile_new() : NULL;
	struct loader loader = { loading, own ?: loading->profile,	name,	       source,
				 members, .summary = &loading->summary, .blobs = blobs };
	struct profile_mark before = profile_mark(loading->profile);
	manifest_init(&loader.manifest);
	bool loaded = load(&loader, error);
	if (loaded && own)
		profile_add_builds(loading->profile, own, loading->feedback);
	if (loaded)
		settle_repeats(loading, name, &before);
	manifest_clear(&loader.manifest);
	return loaded;
}

void loading_begin(struct loading *loading)
{
	loading->memory_before = profile_memory(loading->profile);
	loading->before = profile_mark(loading->profile);
}

static bool has_gained_costs(const struct profile *profile, const struct profile_mark *before)
{
	return profile->samples.len > before->samples.len ||
	       profile_len(profile, TABLE_ARC) > before->lens[TABLE_ARC] ||
	       profile_len(profile, TABLE_COUNTER) > before->lens[TABLE_COUNTER];
}

// "No samples" must be the truth about the recording, and not about our reading of it.
bool loading_end(struct loading *loading, const char *name, bool is_loaded, GError **error)
{
	if (is_loaded && loading->is_damaged &&
	    !has_gained_costs(loading->profile, &loading->before))
		is_loaded = fail(
			error, ERROR_INVALID,
			"cannot read %s: no sample in it can be read; copy it again if you can",
			name);
	if (!is_loaded)
		profile_rewind(loading->profile, &loading->before);
	return is_loaded;
}
