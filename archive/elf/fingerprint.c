#include "archive/elf/fingerprint.h"

#include "base/os/file.h"

#define STEP (64 * KIB)
#define HEADERS_SIZE KIB // those of the file and its segments, which stripping rewrites

static void add_bytes(GChecksum *sum, int fd, uint64_t at, uint64_t end)
{
	g_autofree uint8_t *part = g_malloc(STEP);
	ssize_t size;
	for (; at < end && (size = fd_read_at(fd, part, MIN(end - at, STEP), at)) > 0; at += size)
		g_checksum_update(sum, part, size);
}

char *fingerprint_of(int fd, const struct elf_identity *identity)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
	if (!identity->build_id)
		add_bytes(sum, fd, 0, identity->size);
	uint64_t done = HEADERS_SIZE; // so that segments which overlap cost no more than the file
	for (unsigned i = 0; identity->build_id && i < identity->segments->len; i++) {
		const struct load_segment *segment =
			&g_array_index(identity->segments, struct load_segment, i);
		add_bytes(sum, fd, MAX(segment->offset, done), segment->offset + segment->size);
		done = MAX(done, segment->offset + segment->size);
	}
	return g_strdup(g_checksum_get_string(sum));
}

void fingerprint_add(struct profile *profile, uint32_t object, int fd,
		     const struct elf_identity *identity)
{
	g_autofree char *md5 = fingerprint_of(fd, identity);
	profile_add_checksum(profile,
			     &(struct checksum){ object, profile_object(profile, object)->path,
						 profile_add_string(profile, md5) });
}

const char **fingerprints_gather(const struct profile *profile)
{
	const char **all = g_new0(const char *, profile_len(profile, TABLE_OBJECT));
	profile_for_each(profile, TABLE_CHECKSUM, id) {
		const struct checksum *row = profile_checksum(profile, id);
		if (row->file == profile_object(profile, row->object)->path)
			all[row->object] = profile_string(profile, row->md5);
	}
	return all;
}
