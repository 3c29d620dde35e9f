#include "archive/symbols/object_files.h"

#include <libdeflate.h>

#include "archive/model/blobs.h"
#include "base/error.h"
#include "base/os/parallel.h"

/** A linked file: first its bytes, then its image, or else an error. */
struct candidate {
	struct link link;
	uint8_t *bytes;
	uint64_t size, filled;
	struct elf_image *image;
	GError *error;
};

static const char *const role_names[] = {
	[ROLE_BINARY] = "binary", [ROLE_DEBUGINFO] = "debug file", [ROLE_DWZ] = "dwz file",
	[ROLE_DWO] = ".dwo file", [ROLE_DWP] = ".dwp file",
};

bool object_has_files(const struct object_facts *facts)
{
	return object_facts_link(facts, ROLE_BINARY) || object_facts_link(facts, ROLE_DEBUGINFO);
}

static struct candidate *candidate_at(const struct object_files *files, size_t index)
{
	return &g_array_index(files->candidates, struct candidate, index);
}

static bool append_part(const void *data, size_t size, void *user, GError **error)
{
	struct candidate *candidate = user;
	if (size > candidate->size - candidate->filled)
		return fail(error, ERROR_INVALID, "it is longer than the archive says");
	memcpy(candidate->bytes + candidate->filled, data, size);
	candidate->filled += size;
	return true;
}

static void read_candidate(size_t task, unsigned thread, void *user)
{
	const struct object_files *files = user;
	struct candidate *candidate = candidate_at(files, task);
	uint32_t blob = candidate->link.blob;
	candidate->size = profile_blob(files->profile, blob)->size;
	candidate->bytes = elf_buffer_new(candidate->size);
	blob_stream(files->profile, blob, append_part, candidate, &candidate->error);
}

void object_files_read(struct object_files *files)
{
	files->candidates = g_array_new(false, false, sizeof(struct candidate));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < files->facts->links->len; i++) {
		struct candidate candidate = { g_array_index(files->facts->links, struct link, i) };
		if (candidate.link.role < ROLE_SOURCE &&
		    g_hash_table_add(seen, GUINT_TO_POINTER(candidate.link.blob)))
			g_array_append_val(files->candidates, candidate);
	}
	parallel_for(files->candidates->len, files->nr_threads, read_candidate, files);
	for (size_t i = 0; i < files->candidates->len; i++)
		files->some_unread |= candidate_at(files, i)->error != NULL;
}

/** Returns whether @candidate has @role and is an ELF file. */
static bool parse(const struct object_files *files, struct candidate *candidate,
		  enum link_role role)
{
	if (candidate->link.role != role)
		return false;
	if (!candidate->error && !candidate->image)
		candidate->image = elf_image_new(g_steal_pointer(&candidate->bytes),
						 candidate->size, &candidate->error);
	if (candidate->image)
		candidate->image->blob = candidate->link.blob;
	else
		feedback_note(files->notes, "its stored %s cannot be used: %s", role_names[role],
			      candidate->error->message);
	return candidate->image;
}

GPtrArray *object_files_load(struct object_files *files, enum link_role role)
{
	GPtrArray *images = g_ptr_array_new();
	for (size_t i = 0; i < files->candidates->len; i++)
		if (parse(files, candidate_at(files, i), role))
			g_ptr_array_add(images, candidate_at(files, i)->image);
	return images;
}

/** Returns what tells @candidate from the object's build, or NULL if nothing does. */
static const char *find_mismatch(const struct object_files *files,
				 const struct candidate *candidate)
{
	const struct elf_identity *binary = files->code ? files->code->identity : NULL;
	const struct elf_image *image = candidate->image;
	const char *id = image->identity->build_id;
	const char *wanted = profile_string(files->profile, files->object->build_id);
	if (!*wanted)
		wanted = binary ? binary->build_id : NULL;
	if (wanted && id)
		return build_id_equal(wanted, id) ? NULL : "build ID";
	if (candidate->link.role == ROLE_DEBUGINFO && binary && binary->debug_link)
		return libdeflate_crc32(0, image->bytes, image->size) == binary->debug_link_crc
			       ? NULL
			       : "CRC";
	// Some formats give a file without a build ID another identifier in its place.
	bool is_expected =
		wanted && (binary ? binary->build_id != NULL : candidate->link.role != ROLE_BINARY);
	return is_expected ? "build ID" : NULL;
}

static void consider(struct object_files *files, const struct candidate *candidate)
{
	const char *mismatch = find_mismatch(files, candidate);
	const struct elf_identity *identity = candidate->image->identity;
	if (mismatch) {
		feedback_note(files->notes,
			      "a stored %s is not used, because its %s does not match",
			      role_names[candidate->link.role], mismatch);
		return;
	}
	if (!files->code && identity->contents & ELF_HAS_CODE)
		files->code = candidate->image;
	if (!files->names ||
	    elf_identity_richness(identity) >= elf_identity_richness(files->names->identity))
		files->names = candidate->image;
}

void object_files_choose(struct object_files *files)
{
	// Binaries first: debug files are checked against them.
	for (uint32_t role = ROLE_BINARY; role <= ROLE_DEBUGINFO; role++)
		for (size_t i = 0; i < files->candidates->len; i++)
			if (parse(files, candidate_at(files, i), role))
				consider(files, candidate_at(files, i));
}

void object_files_clear(struct object_files *files)
{
	for (size_t i = 0; i < files->candidates->len; i++) {
		struct candidate *candidate = candidate_at(files, i);
		elf_buffer_free(candidate->bytes);
		elf_image_free(candidate->image);
		g_clear_error(&candidate->error);
	}
	g_array_unref(files->candidates);
}

struct elf_image *object_files_load_dwz(struct object_files *files)
{
	const char *wanted = files->names->identity->alt_id;
	if (!wanted)
		return NULL;
	g_autoptr(GPtrArray) images = object_files_load(files, ROLE_DWZ);
	for (size_t i = 0; i < images->len; i++) {
		struct elf_image *image = images->pdata[i];
		if (build_id_equal(wanted, image->identity->build_id) ||
		    build_id_equal(wanted, image->identity->supplement_id))
			return image;
	}
	feedback_note(files->notes,
		      "%s, so inlined functions may lack their names (see opar enrich)",
		      images->len ? "a stored dwz file is not used, because its ID does not match"
				  : "its dwz file is not stored");
	return NULL;
}

// A separate debug file keeps the addresses of the segments but not their offsets. Linkers put each
// at the first offset that is congruent to its address, which holds up to the writable ones.
static void infer_segments(const struct object_files *files, GArray *segments)
{
	Elf *elf = files->names->elf;
	GElf_Phdr header;
	uint64_t offset = 0;
	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		if (header.p_flags & PF_W)
			break;
		offset += (header.p_vaddr - offset) % MAX(header.p_align, 1);
		struct load_segment segment = { offset, header.p_memsz, header.p_vaddr };
		g_array_append_val(segments, segment);
		offset += header.p_memsz;
	}
}

bool object_files_lack_layout(const struct object_files *files)
{
	const GArray *known =
		files->code ? files->code->identity->segments : files->facts->segments;
	return files->names && !known->len && files->object->kind != OBJECT_KERNEL &&
	       files->object->kind != OBJECT_MODULE;
}

GArray *object_files_segments(const struct object_files *files, uint64_t kernel_start)
{
	GArray *segments = g_array_new(false, false, sizeof(struct load_segment));
	const GArray *known =
		files->code ? files->code->identity->segments : files->facts->segments;
	struct load_segment all = { .size = UINT64_MAX };
	if (files->object->kind == OBJECT_KERNEL || files->object->kind == OBJECT_MODULE) {
		all.address = files->object->kind == OBJECT_KERNEL ? kernel_start
								   : RELOCATABLE_TEXT_ADDRESS;
		if (all.address)
			g_array_append_val(segments, all);
		else
			feedback_note(files->notes, "its stored file lacks the symbol _stext");
	} else if (known->len) {
		g_array_append_vals(segments, known->data, known->len);
	} else {
		infer_segments(files, segments);
	}
	return segments;
}
