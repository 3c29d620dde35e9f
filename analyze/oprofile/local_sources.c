#include "analyze/oprofile/local_sources.h"

#include <sys/stat.h>
#include <unistd.h>

#include "analyze/symbols/stored_names.h"
#include "archive/locate/object_finder.h"
#include "base/hash.h"
#include "base/os/path.h"

#define SECOND G_GINT64_CONSTANT(1000000000)

/** This machine's copy of one object, in a profile that holds nothing of the session's. */
struct witness {
	struct profile *profile; // NULL if there is no such copy
	uint32_t object;
	uid_t owner;
	uint32_t next_frame; // of the session: those before it have been looked up
	GHashTable *paths;   // that its debuginfo gave for them
};

struct op_local_sources {
	const struct analysis *analysis;
	GHashTable *witnesses; // by the session's object
};

static void witness_free(void *data)
{
	struct witness *witness = data;
	g_clear_pointer(&witness->profile, profile_free);
	g_hash_table_unref(witness->paths);
	g_free(witness);
}

struct op_local_sources *op_local_sources_new(const struct analysis *analysis)
{
	struct op_local_sources *sources = g_new(struct op_local_sources, 1);
	*sources = (struct op_local_sources){ analysis, g_hash_table_new_full(NULL, NULL, NULL,
									      witness_free) };
	return sources;
}

void op_local_sources_free(struct op_local_sources *sources)
{
	g_hash_table_unref(sources->witnesses);
	g_free(sources);
}

static bool is_profiled_build(const struct analysis *analysis, uint32_t object,
			      const struct elf_identity *identity)
{
	uint32_t build_id = profile_object(analysis->profile, object)->build_id;
	int64_t mtime = object_facts_at(analysis->objects, object)->verdict.mtime;
	if (build_id)
		return build_id_equal(profile_string(analysis->profile, build_id),
				      identity->build_id);
	return mtime && mtime == identity->mtime;
}

static struct witness *witness_new(const struct analysis *analysis, uint32_t object)
{
	struct witness *witness = g_new(struct witness, 1);
	*witness = (struct witness){ .next_frame = 1, .paths = string_set_new() };
	const struct object *row = profile_object(analysis->profile, object);
	const char *path = profile_string(analysis->profile, row->path);
	// The kernel records real paths. One such as /proc/self/cwd/prog would reach a binary that
	// came with the session.
	g_autoptr(FoundBinary) binary = path_is_real(path) ? found_binary_open(path, NULL) : NULL;
	struct stat status;
	if (!binary || fstat(binary->fd, &status) < 0 ||
	    !is_profiled_build(analysis, object, binary->identity))
		return witness;

	g_autoptr(Profile) profile = profile_new();
	g_autoptr(ObjectFinder) finder = object_finder_new(NULL, true, NULL, NULL);
	struct object copy = { .kind = row->kind, .path = profile_add_string(profile, path) };
	witness->object = profile_add_object(profile, &copy);
	witness->owner = status.st_uid;
	if (finder && object_finder_attach_binary(finder, profile, witness->object, binary, NULL))
		witness->profile = g_steal_pointer(&profile);
	return witness;
}

/** Disassembling adds frames to the session, so there may be more to look up each time. */
static void witness_learn(struct witness *witness, const struct analysis *analysis, uint32_t object)
{
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	for (; witness->next_frame < profile_len(analysis->profile, TABLE_FRAME);
	     witness->next_frame++) {
		const struct frame *frame = profile_frame(analysis->profile, witness->next_frame);
		if (frame->object != object || !frame_has_offset(frame))
			continue;
		struct frame copy = { frame->offset, witness->object, frame->kind };
		uint32_t id = profile_add_frame(witness->profile, &copy);
		g_array_append_val(frames, id);
	}
	if (!frames->len)
		return;
	g_autofree struct frame_name *names = g_new0(struct frame_name, frames->len);
	symbolize(witness->profile, (const uint32_t *)frames->data, frames->len,
		  &analysis->options->symbolize, NULL, names);
	for (unsigned i = 0; i < frames->len; i++)
		for (uint32_t id = names[i].location; id;) {
			const struct location *location = profile_location(witness->profile, id);
			string_set_keep(witness->paths,
					profile_string(witness->profile, location->file));
			id = location->inlined_into;
		}
}

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec > b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec > b.tv_nsec);
}

/** A session has a binary's time in seconds. The binary itself, if it is here, has the rest. */
static bool is_after_build(const struct analysis *analysis, uint32_t object, struct timespec time)
{
	const struct profile *profile = analysis->profile;
	struct timespec built = { object_facts_at(analysis->objects, object)->verdict.mtime,
				  SECOND - 1 };
	struct stat status;
	if (stat(profile_string(profile, profile_object(profile, object)->path), &status) == 0 &&
	    status.st_mtim.tv_sec == built.tv_sec)
		built = status.st_mtim;
	// Package stores give all their files a time of 0 or 1.
	return built.tv_sec > 1 && is_later(time, built);
}

static bool is_after_recording(const struct profile *profile, struct timespec time)
{
	int64_t last = 0;
	profile_for_each(profile, TABLE_SOURCE, id)
		last = MAX(last, profile_source(profile, id)->start_time);
	return last && is_later(time, (struct timespec){ last / SECOND, last % SECOND });
}

/** `mv` and `cp -p` put another text in a file's place under an old modification time. */
static bool is_modified(const struct analysis *analysis, uint32_t object, struct timespec modified,
			struct timespec inode_changed)
{
	return is_after_build(analysis, object, modified) ||
	       is_after_recording(analysis->profile, inode_changed);
}

bool op_local_sources_vouch(uint32_t object, const char *path, bool *is_stale, void *user)
{
	struct op_local_sources *sources = user;
	struct stat status;
	if (!g_path_is_absolute(path) || stat(path, &status) < 0)
		return false;
	struct witness *witness = g_hash_table_lookup(sources->witnesses, GUINT_TO_POINTER(object));
	if (!witness) {
		witness = witness_new(sources->analysis, object);
		g_hash_table_insert(sources->witnesses, GUINT_TO_POINTER(object), witness);
	}
	// Another user's binary speaks only for that user's files.
	uid_t owner = witness->owner;
	if (!witness->profile || (owner != 0 && owner != geteuid() && owner != status.st_uid))
		return false;
	witness_learn(witness, sources->analysis, object);
	*is_stale = is_modified(sources->analysis, object, status.st_mtim, status.st_ctim);
	return g_hash_table_contains(witness->paths, path);
}

enum op_source_fit op_source_fit(const struct analysis *analysis, const struct source_file *file,
				 uint32_t object)
{
	if (!file || file->state == SOURCE_MISSING)
		return FIT_MISSING;
	if (file->state != SOURCE_UNVERIFIED)
		return file->state == SOURCE_MISMATCH ? FIT_MISMATCH : FIT_GOOD;
	if (!file->is_original)
		return is_after_build(analysis, object, file->modified) ? FIT_NEWER_COPY : FIT_GOOD;
	return is_modified(analysis, object, file->modified, file->inode_changed) ? FIT_MODIFIED
										  : FIT_GOOD;
}
