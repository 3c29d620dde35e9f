#include "capture/record/worker/files/mapped_file.h"

#include <fcntl.h>

#include "base/os/file.h"
#include "base/os/locker.h"
#include "capture/target/clock.h"

#define INSTANCE_LENGTH 20

struct mapped_file *mapped_file_new(enum object_kind kind, const char *path, const char *build_id)
{
	struct mapped_file *file = g_atomic_rc_box_new0(struct mapped_file);
	*file = (struct mapped_file){ .kind = kind,
				      .path = g_strdup(path),
				      .build_id = g_strdup(build_id),
				      .ticket = -1,
				      .verdict = VERDICT_MISSING };
	return file;
}

struct mapped_file *mapped_file_ref(struct mapped_file *file)
{
	return g_atomic_rc_box_acquire(file);
}

static void clear(void *data)
{
	struct mapped_file *file = data;
	locker_discard(&file->ticket);
	g_clear_pointer(&file->identity, elf_identity_free);
	held_view_unref(file->view);
	g_free(file->path);
	g_free(file->build_id);
	g_free(file->instance);
	g_free(file->reason);
	g_free(file->name);
	g_free(file->key);
}

void mapped_file_unref(struct mapped_file *file)
{
	g_atomic_rc_box_release_full(file, clear);
}

char *file_version(const struct stat *info)
{
	// Each container's overlay gives one file another device. Only the change time cannot be
	// set.
	g_autofree char *facts = g_strdup_printf("%s %ju %jd %" G_GINT64_FORMAT, g_get_host_name(),
						 (uintmax_t)info->st_ino, (intmax_t)info->st_size,
						 clock_nanoseconds(info->st_ctim));
	char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
	digest[INSTANCE_LENGTH] = '\0';
	return digest;
}

void mapped_file_set(struct mapped_file *file, int fd, const struct stat *info,
		     struct elf_identity *identity, enum verdict_kind verdict)
{
	file->info = *info;
	file->name = fd_path(fd);
	file->ticket = locker_deposit(fd);
	file->identity = identity;
	file->verdict = verdict;
	if (!file->build_id)
		file->build_id = g_strdup(identity->build_id);
	if (!file->build_id)
		file->instance = file_version(info);
}

int mapped_file_open(const struct mapped_file *file)
{
	int loan = -1;
	int fd = locker_borrow(file->ticket, &loan);
	return fd == loan ? fd : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

/** Never 0. */
static uint64_t checksum_of(int fd)
{
	uint32_t crc;
	fd_crc32(fd, &crc);
	return (uint64_t)1 << 32 | crc;
}

void mapped_file_note_contents(struct mapped_file *file)
{
	AUTO_CLOSE int fd = mapped_file_open(file);
	uint64_t checksum = file->checksum ?: checksum_of(fd);
	if (mapped_file_is_intact(file))
		file->checksum = checksum;
}

bool mapped_file_is_intact(const struct mapped_file *file)
{
	AUTO_CLOSE int loan = -1;
	int fd = locker_borrow(file->ticket, &loan);
	struct stat now;
	if (fd < 0 || fstat(fd, &now))
		return false;
	if (clock_nanoseconds(now.st_ctim) == clock_nanoseconds(file->info.st_ctim))
		return now.st_size == file->info.st_size;
	// A writer can put the modification time back, so the change must have another explanation.
	// A build ID shows nothing, as some builds give every program the same one.
	g_autofree char *name = fd_path(fd);
	bool is_explained =
		clock_nanoseconds(now.st_mtim) == clock_nanoseconds(file->info.st_mtim) &&
		(now.st_nlink != file->info.st_nlink || now.st_mode != file->info.st_mode ||
		 now.st_uid != file->info.st_uid || now.st_gid != file->info.st_gid ||
		 g_strcmp0(name, file->name) != 0);
	return now.st_size == file->info.st_size &&
	       (is_explained || (file->checksum && file->checksum == checksum_of(fd)));
}

uint32_t mapped_file_add_object(const struct mapped_file *file, struct profile *profile)
{
	struct object row = { .kind = file->kind };
	row.path = profile_add_string(profile, file->path);
	row.build_id = profile_add_string(profile, file->build_id);
	row.instance = profile_add_string(profile, file->instance);
	return profile_add_object(profile, &row);
}
