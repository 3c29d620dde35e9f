#include "archive/container/writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "archive/container/chunk.h"
#include "archive/container/content.h"
#include "archive/container/manifest.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/os/file.h"

#define TABLES_LEVEL 9 // they are small, and all that is left of a slim archive
#define FILES_LEVEL 2
#define NO_SEGMENT UINT32_MAX

struct container_writer {
	char *name;
	int fd;
	GMutex lock; // over all that follows
	struct archive *tar;
	int failure; // the errno of the first write that failed
	uint64_t size;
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

static la_ssize_t write_bytes(struct archive *tar, void *user, const void *data, size_t size)
{
	struct container_writer *writer = user;
	if (!writer->failure && !fd_write_all(writer->fd, data, size))
		writer->failure = errno;
	if (writer->failure)
		return -1;
	writer->size += size;
	return size;
}

static bool check_writes(const struct container_writer *writer, GError **error)
{
	if (!writer->failure)
		return true;
	errno = writer->failure;
	if (errno == ENOSPC || errno == EDQUOT)
		return fail(error, ERROR_SYSTEM,
			    "cannot write %s: %s; free some space, or choose another place with -o",
			    writer->name, g_strerror(errno));
	return fail_errno(error, "cannot write %s", writer->name);
}

static bool write_member(struct container_writer *writer, const char *name, GBytes *bytes,
			 GError **error)
{
	size_t size;
	const void *data = g_bytes_get_data(bytes, &size);
	struct archive_entry *entry = archive_entry_new();
	archive_entry_set_pathname(entry, name);
	archive_entry_set_filetype(entry, AE_IFREG);
	archive_entry_set_perm(entry, 0600);
	archive_entry_set_mtime(entry, time(NULL), 0);
	archive_entry_set_size(entry, size);

	g_mutex_lock(&writer->lock);
	bool written = !writer->failure && archive_write_header(writer->tar, entry) == ARCHIVE_OK &&
		       archive_write_data(writer->tar, data, size) == (la_ssize_t)size &&
		       archive_write_finish_entry(writer->tar) == ARCHIVE_OK;
	if (!written && !writer->failure)
		writer->failure = EIO;
	check_writes(writer, error);
	g_mutex_unlock(&writer->lock);
	archive_entry_free(entry);
	return written;
}

static bool write_compressed(struct container_writer *writer, const char *name, GBytes *bytes,
			     int level, GError **error)
{
	g_autoptr(GBytes) compressed = member_compress(g_bytes_get_data(bytes, NULL),
						       g_bytes_get_size(bytes), level, NULL);
	return write_member(writer, name, compressed, error);
}

struct container_writer *container_writer_new(int fd, const char *name, GError **error)
{
	g_autoptr(ContainerWriter) writer = g_new0(struct container_writer, 1);
	writer->name = g_strdup(name);
	writer->fd = fd;
	g_mutex_init(&writer->lock);
	writer->stored = g_hash_table_new_full(hash_string, g_str_equal, g_free, NULL);
	manifest_init(&writer->manifest);
	writer->tar = archive_write_new();
	archive_write_set_format_pax_restricted(writer->tar);
	// Unblocked, so that each member has left the process once it is written.
	archive_write_set_bytes_per_block(writer->tar, 0);
	archive_write_open(writer->tar, writer, NULL, write_bytes, NULL);

	g_autoptr(GBytes) header = header_encode();
	writer->manifest.header_sha256 = manifest_hash_header(header);
	return write_member(writer, MEMBER_HEADER, header, error) ? g_steal_pointer(&writer) : NULL;
}

void container_writer_free(struct container_writer *writer)
{
	if (!writer)
		return;
	// An unfinished archive gets no end mark: tar, too, should see that it is cut.
	writer->failure = ECANCELED;
	archive_write_close(writer->tar);
	archive_write_free(writer->tar);
	fd_clear(&writer->fd);
	manifest_clear(&writer->manifest);
	g_hash_table_unref(writer->stored);
	g_mutex_clear(&writer->lock);
	g_free(writer->name);
	g_free(writer);
}

bool container_writer_finish(struct container_writer *writer, GError **error)
{
	g_autoptr(GBytes) manifest = manifest_encode(&writer->manifest);
	if (!write_compressed(writer, MEMBER_MANIFEST, manifest, TABLES_LEVEL, error))
		return false;
	archive_write_close(writer->tar);
	return check_writes(writer, error);
}

bool container_writer_failed(struct container_writer *writer)
{
	g_mutex_lock(&writer->lock);
	bool failed = writer->failure != 0;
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
	uint64_t size = writer->size;
	g_mutex_unlock(&writer->lock);
	return size;
}

static bool store_content(struct container_writer *writer, const struct content *content,
			  GError **error)
{
	g_mutex_lock(&writer->lock);
	bool is_stored = g_hash_table_contains(writer->stored, content->sha256);
	g_mutex_unlock(&writer->lock);
	if (is_stored)
		return true;

	for (uint32_t i = 0; i < content_nr_parts(content->size); i++) {
		g_autofree char *name = g_strdup_printf(MEMBER_PART_FORMAT, content->sha256, i);
		g_autoptr(GBytes) part = content_read_part(content, i, error);
		if (!part || !write_compressed(writer, name, part, FILES_LEVEL, error))
			return false;
	}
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
	return content_add_row(content, profile);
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
		const struct content *content = content_find(profile, id);
		g_autoptr(GError) fault = NULL;
		bool is_stored = !content || store_content(writer, content, &fault);
		if (!is_stored && content->home && fault->code == ERROR_INVALID) {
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
