#include "archive/container/writer.h"

#include <errno.h>

#include "archive/container/chunk.h"
#include "archive/container/manifest.h"
#include "archive/container/member.h"
#include "base/error.h"
#include "base/hash.h"

#define TABLES_LEVEL 9 // they are small, and all that is left of a slim archive
#define NO_SEGMENT UINT32_MAX

struct container_writer {
	char *name;
	const struct piece_home *home; // or NULL
	GMutex lock;		       // over all that follows
	struct member_sink sink;
	bool has_samples;
	GHashTable *stored; // the SHA-256s of whole files
	struct manifest manifest;
};

struct segment_writer {
	struct container_writer *writer;
	struct profile *profile;
	struct chunk_encoder encoder;
	uint32_t number, nr_chunks;
};

static bool check_writes(const struct container_writer *writer, GError **error)
{
	if (!writer->sink.failure)
		return true;
	errno = writer->sink.failure;
	if (errno == ENOSPC || errno == EDQUOT)
		return fail(error, ERROR_SYSTEM,
			    "cannot write %s: %s; free some space, or choose another place with %s",
			    writer->name, g_strerror(errno), writer->home ? "--store" : "-o");
	return fail_errno(error, "cannot write %s", writer->name);
}

static bool write_member(struct container_writer *writer, const char *name, GBytes *bytes,
			 GError **error)
{
	g_mutex_lock(&writer->lock);
	member_sink_put(&writer->sink, name, bytes);
	bool written = check_writes(writer, error);
	g_mutex_unlock(&writer->lock);
	return written;
}

static bool write_compressed(struct container_writer *writer, const char *name, const void *data,
			     size_t size, int level, GError **error)
{
	g_autoptr(GBytes) compressed = member_compress(data, size, level, NULL);
	return write_member(writer, name, compressed, error);
}

struct container_writer *container_writer_new(int fd, const char *name, GError **error)
{
	return container_writer_new_piece(fd, name, NULL, false, error);
}

struct container_writer *container_writer_new_piece(int fd, const char *name,
						    const struct piece_home *home, bool grows,
						    GError **error)
{
	g_autoptr(ContainerWriter) writer = g_new0(struct container_writer, 1);
	writer->name = g_strdup(name);
	writer->home = home;
	member_sink_init(&writer->sink, fd, home ? &home->room : NULL);
	g_mutex_init(&writer->lock);
	writer->stored = string_set_new();
	manifest_init(&writer->manifest);

	g_autoptr(GBytes) header = header_encode(grows);
	sha256_hex(g_bytes_get_data(header, NULL), g_bytes_get_size(header),
		   writer->manifest.header_sha256);
	return write_member(writer, MEMBER_HEADER, header, error) ? g_steal_pointer(&writer) : NULL;
}

void container_writer_free(struct container_writer *writer)
{
	if (!writer)
		return;
	member_sink_clear(&writer->sink);
	manifest_clear(&writer->manifest);
	g_hash_table_unref(writer->stored);
	g_mutex_clear(&writer->lock);
	g_free(writer->name);
	g_free(writer);
}

bool container_writer_finish(struct container_writer *writer, GError **error)
{
	g_autoptr(GBytes) manifest = manifest_encode(&writer->manifest);
	if (!write_compressed(writer, MEMBER_MANIFEST, g_bytes_get_data(manifest, NULL),
			      g_bytes_get_size(manifest), TABLES_LEVEL, error))
		return false;
	member_sink_finish(&writer->sink);
	return check_writes(writer, error);
}

bool container_writer_failed(struct container_writer *writer)
{
	g_mutex_lock(&writer->lock);
	bool failed = writer->sink.failure != 0;
	g_mutex_unlock(&writer->lock);
	return failed;
}

bool container_writer_has_samples(struct container_writer *writer)
{
	g_mutex_lock(&writer->lock);
	bool has_samples = writer->has_samples;
	g_mutex_unlock(&writer->lock);
	return has_samples;
}

uint64_t container_writer_size(struct container_writer *writer)
{
	g_mutex_lock(&writer->lock);
	uint64_t size = writer->sink.size;
	g_mutex_unlock(&writer->lock);
	return size;
}

struct storing {
	struct container_writer *writer;
	const char *sha256;
	uint32_t part;
};

static bool store_part(const void *data, size_t size, void *user, GError **error)
{
	struct storing *file = user;
	g_autofree char *name = g_strdup_printf(MEMBER_PART_FORMAT, file->sha256, file->part++);
	return write_compressed(file->writer, name, data, size, MEMBER_FILES_LEVEL, error);
}

static bool store_content(struct container_writer *writer, const struct content *content,
			  GError **error)
{
	g_mutex_lock(&writer->lock);
	bool is_stored = g_hash_table_contains(writer->stored, content->sha256);
	g_mutex_unlock(&writer->lock);
	if (is_stored)
		return true;
	const struct piece_home *home = writer->home;
	if (home ? !home->keep_file(home->room.user, content, error)
		 : !content_stream(content, store_part,
				   &(struct storing){ writer, content->sha256 }, error))
		return false;
	g_mutex_lock(&writer->lock);
	g_hash_table_add(writer->stored, g_strdup(content->sha256));
	g_mutex_unlock(&writer->lock);
	return true;
}

uint32_t container_writer_add_file(struct container_writer *writer, struct profile *profile, int fd,
				   GError **error)
{
	g_autoptr(Content) content = content_of_file(fd, error);
	if (!content || !store_content(writer, content, error))
		return 0;
	return blob_add_row(profile, content);
}

struct segment_writer *segment_writer_new(struct container_writer *writer, struct profile *profile)
{
	struct segment_writer *segment = g_new(struct segment_writer, 1);
	*segment = (struct segment_writer){ writer, profile, .number = NO_SEGMENT };
	return segment;
}

void segment_writer_free(struct segment_writer *segment)
{
	g_free(segment);
}

static bool write_chunk(struct segment_writer *segment, const GByteArray *chunk, GError **error)
{
	struct container_writer *writer = segment->writer;
	g_autoptr(GArray) breaks = chunk_column_starts(chunk->data, chunk->len);
	g_autoptr(GBytes) compressed =
		member_compress(chunk->data, chunk->len, TABLES_LEVEL, breaks);

	g_mutex_lock(&writer->lock);
	GArray *counts = writer->manifest.nr_chunks;
	if (segment->number == NO_SEGMENT) {
		segment->number = counts->len;
		g_array_set_size(counts, counts->len + 1);
	}
	g_array_index(counts, uint32_t, segment->number)++;
	g_mutex_unlock(&writer->lock);

	g_autofree char *name =
		g_strdup_printf(MEMBER_CHUNK_FORMAT, segment->number, segment->nr_chunks++);
	return write_member(writer, name, compressed, error);
}

static bool write_tables(struct segment_writer *segment, const struct profile *profile,
			 GError **error)
{
	struct container_writer *writer = segment->writer;
	g_mutex_lock(&writer->lock);
	writer->manifest.inputs_incomplete |= profile->incomplete;
	for (uint32_t id = segment->encoder.nr_rows[TABLE_LINK] + 1;
	     id < profile_len(profile, TABLE_LINK); id++)
		manifest_add_link(&writer->manifest, profile, profile_link(profile, id));
	g_mutex_unlock(&writer->lock);

	struct sample_reader samples;
	sample_reader_init(&samples, &profile->samples);
	for (;;) {
		g_autoptr(GByteArray) chunk = g_byte_array_new();
		if (!chunk_encode(&segment->encoder, profile, &samples, chunk, error))
			return false;
		if (!chunk->len)
			return true;
		if (!write_chunk(segment, chunk, error))
			return false;
	}
}

static bool store_blobs(struct container_writer *writer, const struct profile *profile,
			uint32_t first, struct feedback *feedback, GError **error)
{
	uint32_t len = profile_len(profile, TABLE_BLOB);
	for (uint32_t id = first; id < len; id++) {
		const struct content *content = blob_content(profile, id);
		g_autoptr(GError) fault = NULL;
		bool is_stored = !content || store_content(writer, content, &fault);
		if (!is_stored && content->source->checksum && fault->code == ERROR_INVALID) {
			// Its row stays, so that readers find the file absent.
			feedback_note(feedback, "%s is left out: %s", blob_name(profile, id),
				      fault->message);
		} else if (!is_stored) {
			if (!container_writer_failed(writer))
				g_prefix_error(&fault, "cannot store %s: ", blob_name(profile, id));
			g_propagate_error(error, g_steal_pointer(&fault));
			return false;
		}
		feedback_progress(feedback, "storing files", id, len - 1);
	}
	return true;
}

bool segment_writer_flush(struct segment_writer *segment, GError **error)
{
	uint32_t first_blob = segment->encoder.nr_rows[TABLE_BLOB] + 1;
	if (!store_blobs(segment->writer, segment->profile, first_blob, NULL, error) ||
	    !write_tables(segment, segment->profile, error))
		return false;
	g_mutex_lock(&segment->writer->lock);
	segment->writer->has_samples |= segment->profile->samples.len > 0;
	g_mutex_unlock(&segment->writer->lock);
	sample_log_clear(&segment->profile->samples);
	return true;
}

bool container_writer_add_profile(struct container_writer *writer, const struct profile *profile,
				  struct feedback *feedback, GError **error)
{
	// The tables go first: they are small, and what a cut copy can least do without.
	struct segment_writer segment = { writer, .number = NO_SEGMENT };
	return write_tables(&segment, profile, error) &&
	       store_blobs(writer, profile, 1, feedback, error);
}
