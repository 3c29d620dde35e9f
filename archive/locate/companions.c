#include "archive/locate/companions.h"

#include <errno.h>
#include <fcntl.h>

#include "archive/elf/split_dwarf.h"
#include "base/hash.h"
#include "base/os/file.h"
#include "base/text.h"

#define PIECE_SIZE (256 * KIB)

void found_binary_free(struct found_binary *binary)
{
	if (!binary)
		return;
	fd_clear(&binary->fd);
	g_free(binary->name);
	elf_identity_free(binary->identity);
	g_free(binary);
}

struct found_binary *found_binary_new(int fd, const char *name, GError **error)
{
	g_autoptr(FoundBinary) binary = g_new(struct found_binary, 1);
	*binary = (struct found_binary){ fd, g_strdup(name), elf_identity_read(fd, error),
					 VERDICT_USER };
	return binary->identity ? g_steal_pointer(&binary) : NULL;
}

/** The search for one binary. */
struct hunt {
	const struct companion_search *search;
	int binary_fd;
	const struct elf_identity *binary;
	const char *path;
	char *folder;
	struct found_binary *debug; // the best so far
	unsigned richness;	    // what a debug file has to beat
	bool stopped;
};

/** Takes @fd, which may be -1. */
static struct found_binary *candidate_new(const struct hunt *hunt, int fd, const char *name)
{
	g_autoptr(GError) error = NULL;
	struct found_binary *candidate = fd < 0 ? NULL : found_binary_new(fd, name, &error);
	if (error)
		feedback_note(hunt->search->feedback, "%s is not used: %s", name, error->message);
	return candidate;
}

static struct found_binary *open_path(const struct hunt *hunt, const char *path)
{
	int fd = file_opener_open(hunt->search->opener, path);
	if (fd < 0 && errno != ENOENT && errno != ENOTDIR)
		feedback_note(hunt->search->feedback, "%s is not used: %s", path,
			      errno == EINVAL ? "it is not a regular file" : g_strerror(errno));
	return candidate_new(hunt, fd, path);
}

static struct found_binary *open_indexed(const struct hunt *hunt, const struct indexed_file *file)
{
	g_autoptr(GError) error = NULL;
	int fd = file->identity ? indexed_file_open(file, &error) : -1;
	if (error)
		feedback_note(hunt->search->feedback, "%s", error->message);
	return candidate_new(hunt, fd, file->name);
}

static struct found_binary *fetch(const struct hunt *hunt, const char *id)
{
	const struct companion_search *search = hunt->search;
	g_autofree char *name = build_id_path(SYSTEM_DEBUG_DIR, id, ".debug");
	return search->fetch && name ? candidate_new(hunt, search->fetch(id, search->user), name)
				     : NULL;
}

static bool refuse(const struct hunt *hunt, const struct found_binary *candidate, const char *check)
{
	feedback_note(hunt->search->feedback, "%s is not used for %s: its %s does not match",
		      candidate->name, hunt->path, check);
	return false;
}

static void deliver(struct hunt *hunt, enum link_role role, const struct found_binary *candidate)
{
	hunt->stopped = hunt->stopped || !hunt->search->found(role, candidate->fd, candidate->name,
							      hunt->search->user);
}

static bool have_same_bytes(int a, int b, uint64_t offset, uint64_t end)
{
	g_autofree uint8_t *pieces = g_malloc(2 * PIECE_SIZE);
	for (ssize_t size; offset < end; offset += size) {
		size = MIN(end - offset, PIECE_SIZE);
		if (fd_read_at(a, pieces, size, offset) != size ||
		    fd_read_at(b, pieces + size, size, offset) != size ||
		    memcmp(pieces, pieces + size, size) != 0)
			return false;
	}
	return true;
}

// Stripping changes nothing that is loaded, but for the ELF header.
static bool is_unstripped_copy(const struct hunt *hunt, const struct found_binary *candidate)
{
	const GArray *segments = hunt->binary->segments;
	if (!elf_identity_same_layout(hunt->binary, candidate->identity))
		return false;
	for (unsigned i = 0; i < segments->len; i++) {
		const struct load_segment *segment =
			&g_array_index(segments, struct load_segment, i);
		if (!have_same_bytes(hunt->binary_fd, candidate->fd,
				     MAX(segment->offset, sizeof(Elf64_Ehdr)),
				     segment->offset + segment->size))
			return false;
	}
	return true;
}

enum evidence {
	BY_BUILD_ID,
	BY_LINK,     // it has the name in the debug link, so a wrong CRC is worth a note
	BY_CRC_ONLY, // it is just some file without a build ID
	BY_CONTENT,  // likewise, and the binary has no debug link either
};

static bool is_debug_file(const struct hunt *hunt, const struct found_binary *candidate,
			  enum evidence evidence)
{
	if (evidence == BY_CONTENT)
		return is_unstripped_copy(hunt, candidate);
	const char *wanted = hunt->binary->build_id, *id = candidate->identity->build_id;
	if ((evidence == BY_BUILD_ID || (wanted && id)) && !build_id_equal(wanted, id))
		return refuse(hunt, candidate, "build ID");
	uint32_t crc;
	if (evidence != BY_BUILD_ID &&
	    (!fd_crc32(candidate->fd, &crc) || crc != hunt->binary->debug_link_crc))
		return evidence == BY_LINK && refuse(hunt, candidate, "CRC");
	return !hunt->binary->machine || candidate->identity->machine == hunt->binary->machine ||
	       refuse(hunt, candidate, "architecture");
}

// A debug file has no use for the exported symbols, which are the binary's.
static unsigned debug_richness(const struct elf_identity *identity)
{
	return identity->contents & (ELF_HAS_SYMTAB | ELF_HAS_DWARF);
}

/** Takes @offer, which may be NULL. */
static void offer_debug_file(struct hunt *hunt, struct found_binary *offer, enum evidence evidence)
{
	g_autoptr(FoundBinary) candidate = offer;
	if (!candidate || debug_richness(candidate->identity) <= hunt->richness ||
	    candidate->identity->size > LIMIT_FILE_SIZE ||
	    !is_debug_file(hunt, candidate, evidence))
		return;
	hunt->richness = debug_richness(candidate->identity);
	g_clear_pointer(&hunt->debug, found_binary_free);
	hunt->debug = g_steal_pointer(&candidate);
}

static void offer_indexed(struct hunt *hunt, const GPtrArray *files, enum evidence evidence)
{
	for (unsigned i = 0; i < files->len; i++) {
		const struct indexed_file *file = files->pdata[i];
		if (file->identity && debug_richness(file->identity) > hunt->richness &&
		    (evidence == BY_BUILD_ID || file->identity->type == hunt->binary->type))
			offer_debug_file(hunt, open_indexed(hunt, file), evidence);
	}
}

static bool lacks_dwarf(const struct hunt *hunt)
{
	return !(hunt->richness & ELF_HAS_DWARF);
}

static void follow_debug_link(struct hunt *hunt)
{
	const char *link = hunt->binary->debug_link, *folder = hunt->folder;
	// Packages made for /lib are run from /usr/lib.
	const char *unmerged = g_str_has_prefix(folder, "/usr/") ? folder + strlen("/usr") : NULL;
	g_auto(GStrv) paths = g_new0(char *, 5);
	paths[0] = g_build_filename(folder, link, NULL);
	paths[1] = g_build_filename(folder, ".debug", link, NULL);
	paths[2] = g_build_filename(SYSTEM_DEBUG_DIR, folder, link, NULL);
	paths[3] = unmerged ? g_build_filename(SYSTEM_DEBUG_DIR, unmerged, link, NULL) : NULL;
	for (char **path = paths; *path && lacks_dwarf(hunt); path++)
		offer_debug_file(hunt, open_path(hunt, *path), BY_LINK);
	offer_indexed(hunt, file_index_by_name(hunt->search->index, link), BY_LINK);
	if (!hunt->binary->build_id)
		offer_indexed(hunt, file_index_without_id(hunt->search->index), BY_CRC_ONLY);
}

static void find_debug_file(struct hunt *hunt)
{
	const char *id = hunt->binary->build_id;
	offer_indexed(hunt, file_index_by_id(hunt->search->index, id), BY_BUILD_ID);
	g_autofree char *path = build_id_path(SYSTEM_DEBUG_DIR, id, ".debug");
	if (lacks_dwarf(hunt))
		offer_debug_file(hunt, open_path(hunt, path), BY_BUILD_ID);
	if (lacks_dwarf(hunt) && hunt->binary->debug_link)
		follow_debug_link(hunt);
	else if (!id && !hunt->binary->debug_link)
		offer_indexed(hunt, file_index_without_id(hunt->search->index), BY_CONTENT);
	if (lacks_dwarf(hunt))
		offer_debug_file(hunt, fetch(hunt, id), BY_BUILD_ID);
}

/** Takes @offer, which may be NULL. */
static bool offer_dwz(struct hunt *hunt, struct found_binary *offer, const char *id)
{
	g_autoptr(FoundBinary) candidate = offer;
	if (!candidate)
		return false;
	if (!build_id_equal(candidate->identity->build_id, id) &&
	    !build_id_equal(candidate->identity->supplement_id, id))
		return refuse(hunt, candidate, "ID");
	deliver(hunt, ROLE_DWZ, candidate);
	return true;
}

static void find_dwz(struct hunt *hunt, const struct elf_identity *dwarf, const char *dwarf_path)
{
	const struct companion_search *search = hunt->search;
	const char *id = dwarf->alt_id, *link = dwarf->alt_link;
	if (!id || (search->held && g_hash_table_contains(search->held->dwz_ids, id)))
		return;
	const GPtrArray *files = file_index_by_id(search->index, id);
	for (unsigned i = 0; i < files->len; i++)
		if (offer_dwz(hunt, open_indexed(hunt, files->pdata[i]), id))
			return;

	// A relative link starts at the debug file's real folder. If we reached that file through a
	// symbolic link, its folder is most likely the one that mirrors the binary's.
	g_autofree char *folder = g_path_get_dirname(dwarf_path);
	bool is_absolute = g_path_is_absolute(link);
	g_auto(GStrv) paths = g_new0(char *, 4);
	paths[0] = is_absolute ? g_strdup(link) : g_build_filename(folder, link, NULL);
	paths[1] = is_absolute ? g_build_filename(folder, text_base_name(link), NULL)
			       : g_build_filename(SYSTEM_DEBUG_DIR, hunt->folder, link, NULL);
	paths[2] = build_id_path(SYSTEM_DEBUG_DIR, id, ".debug");
	for (char **path = paths; *path; path++)
		if (offer_dwz(hunt, open_path(hunt, *path), id))
			return;
	if (!offer_dwz(hunt, fetch(hunt, id), id))
		feedback_note(search->feedback, "the dwz file %s of %s was not found", link,
			      hunt->path);
}

/** Takes @offer, which may be NULL, if it has any of the @wanted IDs, and crosses those off. */
static void offer_split(struct hunt *hunt, struct found_binary *offer, GHashTable *wanted)
{
	g_autoptr(FoundBinary) candidate = offer;
	if (!candidate)
		return;
	g_autoptr(GArray) ids = split_dwarf_ids(candidate->fd);
	bool is_wanted = false;
	for (unsigned i = 0; i < ids->len; i++)
		is_wanted |= g_hash_table_remove(wanted, &g_array_index(ids, uint64_t, i));
	if (is_wanted)
		deliver(hunt, candidate->identity->contents & ELF_IS_DWP ? ROLE_DWP : ROLE_DWO,
			candidate);
	else
		refuse(hunt, candidate, "ID");
}

static void find_dwo(struct hunt *hunt, const struct skeleton *skeleton, GHashTable *wanted)
{
	const GPtrArray *files = file_index_by_dwo_id(hunt->search->index, skeleton->id);
	for (unsigned i = 0; i < files->len && g_hash_table_contains(wanted, &skeleton->id); i++)
		offer_split(hunt, open_indexed(hunt, files->pdata[i]), wanted);

	// Where it was built, or else beside the binary, as when the build tree has moved.
	g_autofree char *built = skeleton_path(skeleton);
	g_auto(GStrv) paths = g_new0(char *, 4);
	paths[0] = g_build_filename(g_path_is_absolute(built) ? "" : hunt->folder, built, NULL);
	paths[1] = g_build_filename(hunt->folder, skeleton->name, NULL);
	paths[2] = g_build_filename(hunt->folder, text_base_name(skeleton->name), NULL);
	for (char **path = paths; *path && g_hash_table_contains(wanted, &skeleton->id); path++)
		if (*skeleton->name)
			offer_split(hunt, open_path(hunt, *path), wanted);
}

static void find_dwp(struct hunt *hunt, const char *dwarf_path, GHashTable *wanted)
{
	g_auto(GStrv) paths = g_new0(char *, 4);
	paths[0] = g_strconcat(hunt->path, ".dwp", NULL);
	paths[1] = g_strconcat(SYSTEM_DEBUG_DIR, hunt->path, ".dwp", NULL);
	if (!g_str_equal(dwarf_path, hunt->path))
		paths[2] = g_strconcat(dwarf_path, ".dwp", NULL);
	for (char **path = paths; *path && g_hash_table_size(wanted); path++)
		offer_split(hunt, open_path(hunt, *path), wanted);
}

static void find_split_dwarf(struct hunt *hunt, const GArray *skeletons, const char *dwarf_path)
{
	const struct held_companions *held = hunt->search->held;
	g_autoptr(GHashTable) wanted = g_hash_table_new(hash_int64, g_int64_equal);
	for (unsigned i = 0; i < skeletons->len; i++) {
		struct skeleton *skeleton = &g_array_index(skeletons, struct skeleton, i);
		if (!held || !g_hash_table_contains(held->dwo_ids, &skeleton->id))
			g_hash_table_add(wanted, &skeleton->id);
	}
	if (skeletons->len == SPLIT_UNITS_LIMIT)
		feedback_note(
			hunt->search->feedback,
			"%s reaches the limit of %d split units; later ones are not looked for",
			hunt->path, SPLIT_UNITS_LIMIT);
	find_dwp(hunt, dwarf_path, wanted);

	const char *example = NULL;
	for (unsigned i = 0; i < skeletons->len && !hunt->stopped; i++) {
		const struct skeleton *skeleton = &g_array_index(skeletons, struct skeleton, i);
		find_dwo(hunt, skeleton, wanted);
		if (!example && g_hash_table_contains(wanted, &skeleton->id))
			example = skeleton->name;
	}
	if (example)
		feedback_note(hunt->search->feedback,
			      "%u of the %u .dwo files of %s were not found, such as %s",
			      g_hash_table_size(wanted), skeletons->len, hunt->path, example);
}

void companions_find(const struct companion_search *search, int fd,
		     const struct elf_identity *identity, const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	struct hunt hunt = { search, fd,     identity,
			     path,   folder, .richness = debug_richness(identity) };
	// From here on, these describe the best file with DWARF.
	const struct held_companions *held = search->held;
	GArray *known_skeletons = held ? held->binary_skeletons : NULL;
	if (held && held->debug && debug_richness(held->debug) > hunt.richness) {
		known_skeletons = held->debug_skeletons;
		identity = held->debug;
		hunt.richness = debug_richness(identity);
	}
	find_debug_file(&hunt);
	g_autoptr(FoundBinary) debug = hunt.debug;
	if (debug) {
		deliver(&hunt, ROLE_DEBUGINFO, debug);
		fd = debug->fd;
		known_skeletons = NULL;
		identity = debug->identity;
		path = debug->name;
	}
	if (hunt.stopped || lacks_dwarf(&hunt))
		return;
	find_dwz(&hunt, identity, path);
	g_autoptr(GArray) skeletons =
		known_skeletons ? g_array_ref(known_skeletons) : split_dwarf_skeletons(fd);
	find_split_dwarf(&hunt, skeletons, path);
}

bool companion_keep_debuginfo(enum link_role role, int fd, const char *name, void *kept)
{
	if (role == ROLE_DEBUGINFO)
		*(int *)kept = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return false;
}
