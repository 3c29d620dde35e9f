#include "capture/record/supervisor/storekeeper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "archive/model/content.h"
#include "archive/store/expiry.h"
#include "base/error.h"
#include "base/os/byte_lock.h"
#include "base/os/file.h"
#include "capture/record/plan.h"
#include "capture/target/clock.h"

#define MOST_DRAFTS 16
#define MOST_PIECE_SIZE (16 * MIB) // the worker holds a piece in memory to pack it
#define LEAST_PIECE_SIZE (32 * KIB)
#define DISK_BLOCK (4 * KIB)
#define MOST_TRIES 8
#define RANDOM_BITS 22
#define CLOCK_PROBATION (3600 * SECOND)

struct open_piece {
	struct piece_name name;
	int list;
	uint64_t list_size, files_size;
};

struct storekeeper {
	const struct record_options *options;
	struct feedback *feedback;
	int root, locks, drafts_folder;
	uint64_t run;
	uint32_t last_draft, last_piece;
	GHashTable *drafts; // from number to name
	GHashTable *pieces; // from number to struct open_piece
	uint64_t size;	    // of the store: as last measured, and what we have added since

	int64_t boot_date;   // what the clock is believed to have read at boot
	int64_t believed_at; // when it last agreed with that, since boot
};

/** The most that the store could take, were all its old pieces gone. */
static uint64_t capacity(const struct storekeeper *keeper)
{
	uint64_t most = keeper->options->max_size ?: UINT64_MAX;
	struct statvfs disk;
	if (fstatvfs(keeper->root, &disk) != 0 || !disk.f_blocks)
		return most;
	uint64_t blocks = geteuid() ? disk.f_bavail : disk.f_bfree;
	return MIN(most, blocks * disk.f_frsize + keeper->size);
}

static uint64_t piece_size_limit(const struct storekeeper *keeper)
{
	return CLAMP(capacity(keeper) / 16, LEAST_PIECE_SIZE, MOST_PIECE_SIZE);
}

// A clock that leaps ahead is believed only after a while, so that a slip does not empty the store.
static int64_t believed_date(struct storekeeper *keeper)
{
	int64_t now = clock_read(CLOCK_BOOTTIME), boot_date = clock_to_wall(CLOCK_BOOTTIME, 0);
	if (!keeper->believed_at || boot_date - keeper->boot_date < SECOND ||
	    now - keeper->believed_at > CLOCK_PROBATION + options_piece_time(keeper->options)) {
		keeper->boot_date = boot_date;
		keeper->believed_at = now;
	}
	return keeper->boot_date + now;
}

/** The size that leaves room for the present piece to grow, and for @coming bytes. */
static uint64_t size_limit(const struct storekeeper *keeper, uint64_t coming)
{
	uint64_t most = keeper->options->max_size;
	return most ? most - MIN(most, coming + 2 * piece_size_limit(keeper)) : UINT64_MAX;
}

/** Returns whether anything was removed. Keeps errno. */
static bool expire(struct storekeeper *keeper, uint64_t coming, uint64_t wanted)
{
	int cause = errno;
	struct expiry expiry = { believed_date(keeper),	     keeper->options->max_age,
				 size_limit(keeper, coming), wanted,
				 keeper->options->max_size,  keeper->run };
	if (store_expire(keeper->root, &expiry))
		keeper->size = expiry.size;
	if (expiry.is_bound_too_low)
		feedback_note(keeper->feedback,
			      "the store cannot be kept within --max-size, since its running "
			      "recorders need more than that; give them all one larger size, or a "
			      "store each");
	errno = cause;
	return expiry.freed > 0;
}

static bool make_room(struct storekeeper *keeper, uint64_t size)
{
	return expire(keeper, 0, MAX(MIN(size, 2 * CONTENT_PART_SIZE), piece_size_limit(keeper)));
}

/** After a failed call: whether the disk was full, and is less so now. */
static bool has_made_room(struct storekeeper *keeper)
{
	return (errno == ENOSPC || errno == EDQUOT) && make_room(keeper, 0);
}

static void open_piece_free(void *data)
{
	struct open_piece *piece = data;
	fd_clear(&piece->list);
	g_free(piece);
}

static bool open_store(struct storekeeper *keeper, GError **error)
{
	const char *path = keeper->options->output;
	if ((keeper->root = store_create(path, error)) < 0 ||
	    (keeper->locks = store_open_mark(keeper->root, path, true, error)) < 0)
		return false;
	if (getrandom(&keeper->run, sizeof(keeper->run), 0) < 0 ||
	    !byte_lock_share(keeper->locks, store_lock_of(STORE_MARK, "")))
		return fail_errno(error, "cannot lock the store %s", path);
	// Names give only seconds, so pieces that begin within one sort by their runs' starts.
	keeper->run = (uint64_t)clock_read(CLOCK_REALTIME) / MILLISECOND << RANDOM_BITS |
		      keeper->run >> (64 - RANDOM_BITS);
	keeper->drafts_folder = store_open_folder(keeper->root, STORE_DRAFTS, NULL, true);
	if (keeper->drafts_folder < 0)
		return fail_errno(error, "cannot write to the store %s", path);
	// The limits wait until recording has begun: a command that fails to start removes nothing.
	struct expiry survey = { .max_size = UINT64_MAX };
	if (!store_expire(keeper->root, &survey))
		return fail_errno(error, "cannot list the store %s", path);
	keeper->size = survey.size;
	believed_date(keeper);
	return true;
}

struct storekeeper *storekeeper_new(const struct record_options *options, struct feedback *feedback,
				    GError **error)
{
	struct storekeeper *keeper = g_new(struct storekeeper, 1);
	*keeper = (struct storekeeper){
		options,
		feedback,
		.root = -1,
		.locks = -1,
		.drafts_folder = -1,
		.drafts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.pieces = g_hash_table_new_full(NULL, NULL, NULL, open_piece_free),
	};
	if (open_store(keeper, error))
		return keeper;
	storekeeper_free(keeper, false);
	return NULL;
}

static int create_in(int folder, const char *name)
{
	return openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static void drop_draft(struct storekeeper *keeper, uint32_t number)
{
	int cause = errno;
	const char *name = g_hash_table_lookup(keeper->drafts, GUINT_TO_POINTER(number));
	if (name) {
		unlinkat(keeper->drafts_folder, name, 0);
		byte_lock_release(keeper->locks, store_lock_of(name, ""));
		g_hash_table_remove(keeper->drafts, GUINT_TO_POINTER(number));
	}
	errno = cause;
}

static int create_draft(struct storekeeper *keeper, uint64_t size, struct reply *reply)
{
	errno = EMFILE;
	if (g_hash_table_size(keeper->drafts) >= MOST_DRAFTS)
		return -1;
	size = size ? MIN(size, 2 * CONTENT_PART_SIZE) + 2 * DISK_BLOCK : 0;
	if (size && keeper->size > size_limit(keeper, size))
		expire(keeper, size, 0);
	keeper->size += size;
	reply->number = ++keeper->last_draft;
	char *name = store_draft_name(keeper->run, reply->number);
	g_hash_table_insert(keeper->drafts, GUINT_TO_POINTER(reply->number), name);
	byte_lock_share(keeper->locks, store_lock_of(name, ""));
	int fd;
	while ((fd = create_in(keeper->drafts_folder, name)) < 0 && has_made_room(keeper))
		continue;
	if (fd < 0)
		drop_draft(keeper, reply->number);
	return fd;
}

static bool move_draft(const struct storekeeper *keeper, uint32_t number, int folder,
		       const char *name)
{
	const char *draft = g_hash_table_lookup(keeper->drafts, GUINT_TO_POINTER(number));
	if (folder >= 0 && !draft)
		errno = EINVAL;
	return folder >= 0 && draft && renameat(keeper->drafts_folder, draft, folder, name) == 0;
}

/** Makes the piece's list if it has none, and then gives it the content of @draft. */
static bool place_piece(struct storekeeper *keeper, struct open_piece *piece, uint32_t draft)
{
	AUTO_CLOSE int day = store_open_folder(keeper->root, STORE_PIECES, piece->name.day, true);
	g_autofree char *list = g_strconcat(piece->name.id, USES_EXTENSION, NULL);
	g_autofree char *name = g_strconcat(piece->name.id, PIECE_EXTENSION, NULL);
	if (day >= 0 && piece->list < 0)
		piece->list = create_in(day, list);
	return piece->list >= 0 && move_draft(keeper, draft, day, name);
}

static void release_piece(struct storekeeper *keeper, struct open_piece *piece)
{
	int cause = errno;
	byte_lock_release(keeper->locks, store_lock_of(piece->name.id, PIECE_EXTENSION));
	byte_lock_release(keeper->locks, store_lock_of(piece->name.id, USES_EXTENSION));
	g_hash_table_remove(keeper->pieces, GUINT_TO_POINTER(piece->name.number));
	errno = cause;
}

/** Returns a descriptor of the piece's list, with which the worker can only have it synced. */
static int begin_piece(struct storekeeper *keeper, const struct request *request,
		       struct reply *reply)
{
	struct open_piece *piece = g_new(struct open_piece, 1);
	*piece = (struct open_piece){ .list = -1 };
	if (g_hash_table_size(keeper->pieces) > MOST_OPEN_PIECES ||
	    !piece_name_make(&piece->name, (int64_t)request->start,
			     options_piece_time(keeper->options), keeper->run,
			     ++keeper->last_piece)) {
		g_free(piece);
		errno = ERANGE;
		return -1;
	}
	g_hash_table_insert(keeper->pieces, GUINT_TO_POINTER(piece->name.number), piece);
	byte_lock_share(keeper->locks, store_lock_of(piece->name.id, PIECE_EXTENSION));
	byte_lock_share(keeper->locks, store_lock_of(piece->name.id, USES_EXTENSION));
	// Another recorder removes the folder of a day when it is empty.
	for (unsigned nr_tries = 0; !place_piece(keeper, piece, request->draft);) {
		if (errno == ENOENT ? ++nr_tries == MOST_TRIES : !has_made_room(keeper)) {
			release_piece(keeper, piece);
			return -1;
		}
	}
	reply->number = piece->name.number;
	reply->limit = piece_size_limit(keeper);
	return store_open_piece(keeper->root, &piece->name, USES_EXTENSION);
}

static bool add_to_list(struct storekeeper *keeper, struct open_piece *piece, const char *sha256)
{
	g_autofree char *line = g_strconcat(sha256, "\n", NULL);
	while (lseek(piece->list, (off_t)piece->list_size, SEEK_SET) < 0 ||
	       !fd_write_all(piece->list, line, strlen(line)))
		if (!has_made_room(keeper))
			return false;
	piece->list_size += strlen(line);
	return true;
}

/** Fails with ENOENT if the file is to be stored, and with EFBIG if there is no room for it. */
static bool use_file(struct storekeeper *keeper, struct open_piece *piece, const char *sha256,
		     uint64_t size)
{
	if (!add_to_list(keeper, piece, sha256))
		return false;
	// Expiry that began before the file was listed holds this until it has removed the file.
	byte_lock_share(keeper->locks, store_lock_of(sha256, ""));
	byte_lock_release(keeper->locks, store_lock_of(sha256, ""));
	g_autoptr(GArray) parts = store_find_parts(keeper->root, sha256, size);
	for (unsigned i = 0; parts && i < parts->len; i++)
		piece->files_size += g_array_index(parts, uint64_t, i);
	uint64_t room = capacity(keeper) / 4 * 3;
	errno = size > room - MIN(room, piece->files_size) ? EFBIG : ENOENT;
	return parts != NULL;
}

static bool place_part(struct storekeeper *keeper, struct open_piece *piece,
		       const struct request *request)
{
	AUTO_CLOSE int folder = store_open_folder(keeper->root, STORE_FILES, request->path, true);
	g_autofree char *name =
		g_strdup_printf(STORE_PART_FORMAT,
				(uint32_t)MIN(request->start, content_nr_parts(LIMIT_FILE_SIZE)));
	struct stat status;
	if (folder < 0)
		return false;
	bool is_there = fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_size;
	if (!is_there && (!move_draft(keeper, request->draft, folder, name) ||
			  fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0))
		return false;
	piece->files_size += status.st_size;
	return true;
}

static void remove_piece(const struct storekeeper *keeper, const struct open_piece *piece)
{
	AUTO_CLOSE int day = store_open_folder(keeper->root, STORE_PIECES, piece->name.day, false);
	g_autofree char *name = g_strconcat(piece->name.id, PIECE_EXTENSION, NULL);
	g_autofree char *list = g_strconcat(piece->name.id, USES_EXTENSION, NULL);
	if (unlinkat(day, name, 0) == 0)
		unlinkat(day, list, 0);
}

// A packed piece may be as large as it once was while growing. Were its second the same too, rsync
// would take an earlier copy for up to date.
static void date_after_piece(const struct storekeeper *keeper, uint32_t number,
			     const struct open_piece *piece)
{
	const char *draft = g_hash_table_lookup(keeper->drafts, GUINT_TO_POINTER(number));
	AUTO_CLOSE int fd = store_open_piece(keeper->root, &piece->name, PIECE_EXTENSION);
	struct stat status;
	if (draft && fd >= 0 && fstat(fd, &status) == 0) {
		struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { status.st_mtime + 1 } };
		utimensat(keeper->drafts_folder, draft, times, AT_SYMLINK_NOFOLLOW);
	}
}

static bool end_piece(struct storekeeper *keeper, struct open_piece *piece, uint32_t draft,
		      bool started)
{
	date_after_piece(keeper, draft, piece);
	bool is_placed = !started || !draft || place_piece(keeper, piece, draft);
	if (started)
		expire(keeper, 0, 0); // while the newest is still locked
	else
		remove_piece(keeper, piece);
	release_piece(keeper, piece);
	return is_placed;
}

static bool answer_of_piece(struct storekeeper *keeper, const struct request *request, bool started)
{
	struct open_piece *piece =
		g_hash_table_lookup(keeper->pieces, GUINT_TO_POINTER(request->piece));
	errno = EINVAL;
	if (piece && request->kind == REQUEST_STORE_END_PIECE)
		return end_piece(keeper, piece, request->draft, started);
	if (!piece || !store_is_hash(request->path))
		return false;
	if (request->kind == REQUEST_STORE_USE_FILE)
		return use_file(keeper, piece, request->path, request->size);
	while (!place_part(keeper, piece, request))
		if (!has_made_room(keeper))
			return false;
	return true;
}

int storekeeper_answer(struct storekeeper *keeper, const struct request *request,
		       struct reply *reply, bool started)
{
	int fd = -1;
	bool is_done = true;
	switch (request->kind) {
	case REQUEST_STORE_DRAFT:
		is_done = (fd = create_draft(keeper, request->size, reply)) >= 0;
		break;
	case REQUEST_STORE_BEGIN_PIECE:
		is_done = (fd = begin_piece(keeper, request, reply)) >= 0;
		break;
	case REQUEST_STORE_MAKE_ROOM:
		errno = ENOSPC;
		is_done = make_room(keeper, request->size);
		break;
	case REQUEST_STORE_TIDY:
		if (!request->draft)
			expire(keeper, 0, 0);
		break;
	default:
		is_done = answer_of_piece(keeper, request, started);
	}
	reply->error = is_done ? 0 : errno;
	drop_draft(keeper, request->draft);
	return fd;
}

void storekeeper_free(struct storekeeper *keeper, bool started)
{
	g_autoptr(GList) drafts = g_hash_table_get_keys(keeper->drafts);
	for (const GList *link = drafts; link; link = link->next)
		drop_draft(keeper, GPOINTER_TO_UINT(link->data));
	g_autoptr(GList) pieces = g_hash_table_get_values(keeper->pieces);
	for (const GList *link = pieces; link && !started; link = link->next)
		remove_piece(keeper, link->data);
	g_hash_table_unref(keeper->drafts);
	g_hash_table_unref(keeper->pieces);
	fd_clear(&keeper->drafts_folder);
	fd_clear(&keeper->locks);
	fd_clear(&keeper->root);
	g_free(keeper);
}
