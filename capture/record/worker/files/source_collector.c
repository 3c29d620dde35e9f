#include "capture/record/worker/files/source_collector.h"

#include "archive/locate/object_finder.h"
#include "archive/locate/sources.h"
#include "archive/model/profile_copy.h"
#include "base/hash.h"

struct source_collector {
	struct profile *profile; // objects, their files and their distinct frames
	GArray *openers;	 // of struct file_opener, by object
	GHashTable *scripts;	 // the names of those that were stored as they were sampled
	struct feedback *feedback;
};

struct source_collector *source_collector_new(struct feedback *feedback)
{
	struct source_collector *collector = g_new0(struct source_collector, 1);
	collector->profile = profile_new();
	collector->openers = g_array_new(false, true, sizeof(struct file_opener));
	collector->scripts = string_set_new();
	collector->feedback = feedback;
	return collector;
}

void source_collector_free(struct source_collector *collector)
{
	if (!collector)
		return;
	profile_free(collector->profile);
	g_array_unref(collector->openers);
	g_hash_table_unref(collector->scripts);
	g_free(collector);
}

static uint32_t copy_object(struct profile *to, const struct profile *from, uint32_t object)
{
	struct object row = *profile_object(from, object);
	row.path = profile_add_string(to, profile_string(from, row.path));
	row.build_id = profile_add_string(to, profile_string(from, row.build_id));
	row.instance = profile_add_string(to, profile_string(from, row.instance));
	return profile_add_object(to, &row);
}

void source_collector_add_file(struct source_collector *collector, const struct profile *profile,
			       uint32_t object, enum link_role role, int fd, const char *name,
			       const struct file_opener *opener)
{
	object = copy_object(collector->profile, profile, object);
	g_array_set_size(collector->openers, profile_len(collector->profile, TABLE_OBJECT));
	if (opener)
		g_array_index(collector->openers, struct file_opener, object) = *opener;

	g_autoptr(GError) error = NULL;
	if (!object_link_file(collector->profile, object, role, fd, name, &error))
		feedback_note(collector->feedback, "the sources of %s are not stored: %s", name,
			      error->message);
	g_autoptr(ElfIdentity) identity = role == ROLE_BINARY ? elf_identity_read(fd, NULL) : NULL;
	// This verdict only carries the file's time, and is not written.
	if (identity)
		elf_identity_describe(identity, collector->profile, object, VERDICT_USER);
}

void source_collector_add_frames(struct source_collector *collector, const struct profile *profile)
{
	profile_for_each(profile, TABLE_LINK, id) {
		const struct link *link = profile_link(profile, id);
		if (link->role == ROLE_SOURCE)
			string_set_keep(collector->scripts, profile_string(profile, link->name));
	}
	g_autofree uint32_t *objects = g_new0(uint32_t, profile_len(profile, TABLE_OBJECT));
	profile_for_each(profile, TABLE_OBJECT, id) {
		enum object_kind kind = profile_object(profile, id)->kind;
		if (kind == OBJECT_FILE || kind == OBJECT_KERNEL || kind == OBJECT_MODULE)
			objects[id] = copy_object(collector->profile, profile, id);
	}
	g_autofree uint32_t *frames = g_new0(uint32_t, profile_len(profile, TABLE_FRAME));
	profile_for_each(profile, TABLE_FRAME, id) {
		const struct frame *frame = profile_frame(profile, id);
		struct frame copy = { frame->offset, objects[frame->object], frame->kind };
		if (copy.object)
			frames[id] = profile_add_frame(collector->profile, &copy);
	}
	// Each pair of caller and callee may show a function that left by a tail call.
	profile_for_each(profile, TABLE_STACK, id) {
		const struct stack *node = profile_stack(profile, id);
		uint32_t caller = frames[profile_stack(profile, node->parent)->frame];
		if (caller && frames[node->frame])
			profile_push_frame(collector->profile,
					   profile_push_frame(collector->profile, 0, caller),
					   frames[node->frame]);
	}
}

static const struct file_opener *opener_of(uint32_t object, void *user)
{
	const GArray *openers = user;
	const struct file_opener *opener =
		object < openers->len ? &g_array_index(openers, struct file_opener, object) : NULL;
	return opener && opener->open ? opener : NULL;
}

static bool keep_sources(struct profile *from, enum table_id table, uint32_t id, void *row,
			 void *user)
{
	if (table == TABLE_LINK)
		return ((const struct link *)row)->role == ROLE_SOURCE;
	return table == TABLE_OBJECT || table == TABLE_BLOB;
}

bool source_collector_write(struct source_collector *collector, struct container_writer *writer,
			    GError **error)
{
	struct source_search search = { .opener_of = opener_of,
					.user = collector->openers,
					.nr_stored_apart = g_hash_table_size(collector->scripts) };
	if (!sources_attach(collector->profile, &search, collector->feedback))
		return true;
	g_autoptr(Profile) sources = profile_new();
	profile_copy(sources, collector->profile, keep_sources, NULL);
	g_autoptr(SegmentWriter) segment = segment_writer_new(writer, sources);
	return segment_writer_flush(segment, error);
}
