// What the readers of foreign formats share: one source, its series, objects and named frames.
#pragma once

#include "archive/locate/object_finder.h"
#include "base/cursor.h"
#include "formats/in/common/line_reader.h"
#include "formats/in/import.h"

struct importer {
	struct profile *profile;
	struct feedback *feedback;
	const struct input *input;
	const struct import_options *options;

	struct file_index *places; // that the user named
	struct object_finder *finder;
	struct cursor data;	  // all of the input; empty for a folder
	struct line_reader lines; // the same as text, once importer_open_lines() is called
	uint32_t source;	  // set by importer_add_source()

	// Private.
	GBytes *bytes;
	GHashTable *segments; // object id to a GArray of struct load_segment, maybe empty
};

/** The first four fields must be set. @importer is to be cleared even on failure. */
bool importer_start(struct importer *importer, const struct import_format *format, GError **error);
void importer_clear(struct importer *importer);
typedef struct importer Importer;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Importer, importer_clear)

struct line_reader *importer_open_lines(struct importer *importer);

/** Returns the first word of @command, which may be NULL. Arguments can hold secrets. */
char *command_program(const char *command);

/** Adds @source, with @tool and with @program, which may be NULL, as its target. */
void importer_add_source(struct importer *importer, struct source source, const char *tool,
			 const char *program);

/** Says for how many nanoseconds the source ran. */
void importer_add_span(struct importer *importer, int64_t duration);

/** Warns now, and stores the warning for whoever reads the archive. Needs the source. */
void importer_remark(struct importer *importer, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Only stores it. */
void importer_add_remark(struct importer *importer, const char *text);

/** Marks the profile as incomplete, and warns that it ends at @unit ("line", "byte") @place. */
void importer_mark_cut(struct importer *importer, const char *unit, uint64_t place);

/** Warns if the lines, which have been read to their end, were cut or may have been. */
void importer_check_ending(struct importer *importer);

/** Appends a value to a series that has room for it. */
void importer_add_value(struct importer *importer, struct series *series, const char *name,
			const char *unit);

/** Adds @series to the source. If it has no name, it takes that of its first value. */
uint32_t importer_add_series(struct importer *importer, struct series series);

/** Adds a series of one value. */
uint32_t importer_add_event(struct importer *importer, const char *name, const char *unit,
			    enum series_shape shape, unsigned flags);

/** Adds a sample of a one-value series in which each unit of @value counts as a sample. */
void importer_add_count(struct importer *importer, uint32_t series, uint32_t stack, int64_t value);

/** Adds a thread and its process, both named after @program, which may be NULL. */
uint32_t importer_add_thread(struct importer *importer, int32_t pid, int32_t tid,
			     const char *program);

/**
 * Returns the object at @path, or 0 if that is NULL, empty or "???". The first time, attaches its
 * files where they can be verified. @build_id may be NULL.
 */
uint32_t importer_add_object(struct importer *importer, const char *path, const char *build_id);

/** Adds the object at @path with @binary, which the caller has verified. Returns 0 on failure. */
uint32_t importer_add_binary(struct importer *importer, const char *path,
			     const struct found_binary *binary, GError **error);

/** Warns of each file for want of which some frames will have no names, and says why. */
void importer_note_missing_binaries(const struct importer *importer);

bool importer_has_binary(const struct importer *importer, uint32_t object);

/**
 * Turns a link-time address into a frame's offset, which without a binary is the address itself.
 * Returns false if the object's binary has no such address.
 */
bool importer_offset(const struct importer *importer, uint32_t object, uint64_t address,
		     uint64_t *offset);

/** A frame without an address. @name may be mangled. If it is NULL, the frame is unnamed. */
uint32_t importer_named_frame(struct importer *importer, uint32_t object, const char *name,
			      const char *file, uint32_t line);

/** Sets *@stack to that of @frames (uint32_t), leaf first. Fails past LIMIT_STACK_DEPTH. */
bool importer_add_stack(struct importer *importer, const GArray *frames, uint32_t *stack,
			GError **error);
