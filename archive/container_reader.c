#include "archive/container_reader.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "archive/chunk.h"
#include "archive/content.h"
#include "archive/manifest.h"
#include "archive/member_list.h"
#include "base/error.h"
#include "base/version.h"

#define MAX_HEADER_SIZE (64 * KIB)
#define MAX_MANIFEST_SIZE (16 * MIB)
#define MAX_FAULT_NOTES 10

struct loader {
	struct profile *profile;
	const char *name;
	struct feedback *feedback;
	struct member_home *home;
	struct member_list members;
	struct manifest manifest;
	struct container_summary summary;
	GArray *blobs; // the ids of those that this archive has rows for
	size_t memory_before;
};

struct chunk_id {
	uint32_t segment, index;
};

static bool is_member_name(const char *name)
{
	if (g_str_has_prefix(name, "./"))
		name += 2;
	return g_str_equal(name, MEMBER_HEADER) || g_str_equal(name, MEMBER_MANIFEST) ||
	       fnmatch("segments/??????*/??????*.zst", name, 0) == 0 ||
	       fnmatch("files/*/??????.zst", name, 0) == 0;
}

bool container_recognize(const struct input *input)
{
	if (input->is_folder)
		return faccessat(input->fd, MEMBER_HEADER, F_OK, 0) == 0;
	// Any of our names will do: the first header may be damaged, or the tar packed anew.
	for (size_t at = 0; at < input->head_size; at += TAR_BLOCK)
		if (is_member_name(input->head + at))
			return true;
	return false;
}

static G_GNUC_PRINTF(2, 3) void note_loss(struct loader *loader, const char *format, ...)
{
	loader->profile->incomplete = true;
	if (loader->summary.nr_faults++ >= MAX_FAULT_NOTES)
		return;
	va_list args;
	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	feedback_note(loader->feedback, "%s is incomplete: %s", loader->name, text);
}

static const struct member_place *find_member(const struct loader *loader, const char *name)
{
	return g_hash_table_lookup(loader->members.places, name);
}

// Returns whether the manifest was read.
static bool read_manifest(struct loader *loader, GError **fault)
{
	const struct member_place *place = find_member(loader, MEMBER_MANIFEST);
	g_autoptr(GBytes) text =
		place ? member_load(loader->home, MEMBER_MANIFEST, *place, MAX_MANIFEST_SIZE, fault)
		      : NULL;
	return text && manifest_decode(&loader->manifest, text, fault);
}

static bool read_header_and_manifest(struct loader *loader, GError **error)
{
	const struct member_place *place = find_member(loader, MEMBER_HEADER);
	g_autoptr(GBytes) header = place && place->size <= MAX_HEADER_SIZE
					   ? member_read(loader->home, MEMBER_HEADER, *place, NULL)
					   : NULL;
	g_autoptr(GError) fault = NULL;
	bool has_header = header && header_decode(header, &loader->summary.version, &fault);
	if (g_error_matches(fault, OPAR_ERROR, ERROR_UNSUPPORTED))
		return fail(error, ERROR_UNSUPPORTED, "%s", fault->message);
	if (!has_header && g_hash_table_size(loader->members.places) <= (place ? 1 : 0))
		return fail(error, ERROR_INVALID,
			    "it is cut or damaged at its very start; copy it again");

	g_clear_error(&fault);
	bool has_manifest = read_manifest(loader, &fault);
	g_autofree char *sha256 = has_header ? manifest_hash_header(header) : NULL;
	if (!has_header || (has_manifest && !g_str_equal(sha256, loader->manifest.header_sha256))) {
		loader->summary.version = OPAR_FORMAT_VERSION;
		note_loss(loader, "its header is damaged; copy it again if you can");
	}
	if (fault)
		note_loss(loader, "its manifest is damaged: %s", fault->message);
	else if (!has_manifest)
		note_loss(loader, "it ends early, because the recorder is still running or was "
				  "killed, or the copy is cut. What came before is used; if it is "
				  "a copy, copy it again");
	return true;
}

static void note_container_faults(struct loader *loader)
{
	if (loader->members.damaged)
		note_loss(loader, "a tar header in it is damaged; copy it again if you can");
	if (!loader->summary.nr_faults && (loader->members.untidy || loader->members.cut)) {
		loader->summary.nr_faults++;
		feedback_note(loader->feedback, "%s has damaged padding or a cut end mark",
			      loader->name);
	}
	if (loader->manifest.inputs_incomplete)
		note_loss(loader, "it was made from an input that was cut or damaged");
}

static int compare_chunks(const void *left, const void *right)
{
	const struct chunk_id *a = left, *b = right;
	if (a->segment != b->segment)
		return a->segment < b->segment ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

static GArray *list_chunks(struct loader *loader)
{
	GArray *chunks = g_array_new(false, false, sizeof(struct chunk_id));
	GHashTableIter iterator;
	void *name, *place;
	g_hash_table_iter_init(&iterator, loader->members.places);
	while (g_hash_table_iter_next(&iterator, &name, &place)) {
		uint64_t size = ((struct member_place *)place)->size;
		if (g_str_has_prefix(name, "files/"))
			loader->summary.files_size += size;
		if (!g_str_has_prefix(name, "segments/"))
			continue;
		char *end;
		struct chunk_id id = { strtoul((char *)name + strlen("segments/"), &end, 10) };
		id.index = *end ? strtoul(end + 1, NULL, 10) : 0;
		g_autofree char *proper =
			g_strdup_printf(MEMBER_CHUNK_FORMAT, id.segment, id.index);
		if (g_str_equal(name, proper)) {
			g_array_append_val(chunks, id);
			loader->summary.tables_size += size;
		}
	}
	g_array_sort(chunks, compare_chunks);
	return chunks;
}

static bool check_expansion(const struct loader *loader, uint64_t size, GError **error)
{
	if (size > expansion_limit(loader->summary.tables_size))
		return fail(error, ERROR_LIMIT,
			    "the tables expand past the limit of %d times their size",
			    LIMIT_EXPANSION);
	return size <= LIMIT_TABLES_SIZE ||
	       fail(error, ERROR_LIMIT, "the tables expand past the limit of 4 GiB");
}

// By the sizes that the chunks announce, so that a refusal comes before any of them is expanded.
static bool check_chunk_sizes(const struct loader *loader, const GArray *chunks, GError **error)
{
	uint64_t size = 0;
	for (uint32_t i = 0; i < chunks->len; i++) {
		struct chunk_id id = g_array_index(chunks, struct chunk_id, i);
		g_autofree char *name = g_strdup_printf(MEMBER_CHUNK_FORMAT, id.segment, id.index);
		uint64_t own = member_expanded_size(loader->home, name, *find_member(loader, name));
		size += MIN(own, LIMIT_MEMBER_SIZE);
	}
	return check_expansion(loader, size, error);
}

static bool load_chunk(struct loader *loader, struct chunk_decoder *decoder, const char *name,
		       GError **error)
{
	const struct member_place *place = find_member(loader, name);
	if (!place)
		return fail(error, ERROR_INVALID, "it is absent");
	g_autoptr(GBytes) chunk = member_load(loader->home, name, *place, LIMIT_MEMBER_SIZE, error);
	if (!chunk ||
	    !chunk_decode(decoder, g_bytes_get_data(chunk, NULL), g_bytes_get_size(chunk), error))
		return false;
	// A byte of a chunk can become a row of hundreds.
	size_t memory = profile_memory(loader->profile) + chunk_decoder_memory(decoder);
	return check_expansion(loader, memory - MIN(memory, loader->memory_before), error);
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
			  "member %s is damaged (%s), and the rest of its segment is lost; "
			  "copy it again if you can",
			  name, fault->message);
		break;
	}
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
		feedback_progress(loader->feedback, "reading", i + 1, chunks->len);
	}
	if (nr_listed_found < listed->len)
		note_loss(loader, "%u of its segments are absent", listed->len - nr_listed_found);
	return true;
}

static void attach_blob(struct loader *loader, uint32_t id)
{
	const struct blob *blob = profile_blob(loader->profile, id);
	const char *sha256 = profile_string(loader->profile, blob->sha256);
	g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct member_place));
	uint64_t stored_size = 0;
	for (uint32_t i = 0; i < content_nr_parts(blob->size); i++) {
		g_autofree char *name = g_strdup_printf(MEMBER_PART_FORMAT, sha256, i);
		const struct member_place *place = find_member(loader, name);
		if (!place) {
			note_loss(loader, "member %s is absent", name);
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
	g_autoptr(Content) content = content_of_members(loader->home, sha256, blob->size, places);
	content_attach(content, loader->profile, id);
}

static bool load(struct loader *loader, const struct input *input, GError **error)
{
	if (!container_recognize(input))
		return fail(error, ERROR_INVALID,
			    "it is not an opar archive; `opar record` and `opar import` make them");
	if (!member_list_read(&loader->members, input, error) ||
	    !read_header_and_manifest(loader, error))
		return false;
	note_container_faults(loader);
	if (!load_segments(loader, error))
		return false;
	for (uint32_t i = 0; i < loader->blobs->len; i++)
		attach_blob(loader, g_array_index(loader->blobs, uint32_t, i));
	return true;
}

bool container_load(struct profile *profile, const struct input *input,
		    struct container_summary *summary, struct feedback *feedback, GError **error)
{
	g_autoptr(MemberHome) home = member_home_new(input, error);
	if (!home)
		return false;
	g_autoptr(GArray) blobs = g_array_new(false, false, sizeof(uint32_t));
	struct loader loader = { profile, input->name, feedback, home, .blobs = blobs };
	loader.memory_before = profile_memory(profile);
	manifest_init(&loader.manifest);
	struct profile_mark before = profile_mark(profile);
	bool loaded = load(&loader, input, error);
	if (!loaded) {
		profile_rewind(profile, &before);
		g_prefix_error(error, "cannot read %s: ", input->name);
	}
	if (summary)
		*summary = loader.summary;
	member_list_clear(&loader.members);
	manifest_clear(&loader.manifest);
	return loaded;
}
