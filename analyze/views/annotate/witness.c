#include "analyze/views/annotate/witness.h"

#include <sys/stat.h>
#include <unistd.h>

#include "archive/locate/object_finder.h"
#include "archive/symbols/stored_names.h"
#include "base/hash.h"
#include "base/os/path.h"

struct witness {
	const struct analysis *analysis;
	uint32_t profiled;	 // the analysis's object
	struct profile *profile; // holds nothing of the session's; NULL if there is no copy
	uint32_t object;
	uid_t owner;
	uint32_t nr_sampled, nr_decoded; // frames that have been looked up
	GHashTable *paths;		 // that its debuginfo gave for them
};

void witness_free(void *data)
{
	struct witness *witness = data;
	g_clear_pointer(&witness->profile, profile_free);
	g_hash_table_unref(witness->paths);
	g_free(witness);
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

struct witness *witness_new(const struct analysis *analysis, uint32_t object)
{
	struct witness *witness = g_new(struct witness, 1);
	*witness = (struct witness){ analysis, object, .paths = string_set_new() };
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
	g_autoptr(ObjectFinder) finder = object_finder_new(NULL, true, NULL);
	struct object copy = { .kind = row->kind, .path = profile_add_string(profile, path) };
	witness->object = profile_add_object(profile, &copy);
	witness->owner = status.st_uid;
	if (finder && object_finder_attach_binary(finder, profile, witness->object, binary, NULL))
		witness->profile = g_steal_pointer(&profile);
	return witness;
}

/** Looks up the frames of @from, beginning at *@next. */
static void learn(struct witness *witness, const struct profile *from, uint32_t *next)
{
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	for (; *next < profile_len(from, TABLE_FRAME); ++*next) {
		const struct frame *frame = profile_frame(from, *next);
		if (frame->object != witness->profiled || !frame_has_offset(frame))
			continue;
		struct frame copy = { frame->offset, witness->object, frame->kind };
		uint32_t id = profile_add_frame(witness->profile, &copy);
		g_array_append_val(frames, id);
	}
	if (!frames->len)
		return;
	g_autofree struct frame_name *names = g_new0(struct frame_name, frames->len);
	symbolize(witness->profile, (const uint32_t *)frames->data, frames->len,
		  &witness->analysis->options->symbolize, NULL, names);
	for (unsigned i = 0; i < frames->len; i++)
		for (uint32_t id = names[i].location; id;) {
			const struct location *location = profile_location(witness->profile, id);
			string_set_keep(witness->paths,
					profile_string(witness->profile, location->file));
			id = location->inlined_into;
		}
}

bool witness_vouches(struct witness *witness, const struct profile *decoded, const char *path,
		     uid_t owner)
{
	// Another user's binary speaks only for that user's files.
	if (!witness->profile ||
	    (witness->owner != 0 && witness->owner != geteuid() && witness->owner != owner))
		return false;
	learn(witness, witness->analysis->profile, &witness->nr_sampled);
	if (decoded)
		learn(witness, decoded, &witness->nr_decoded);
	return g_hash_table_contains(witness->paths, path);
}
