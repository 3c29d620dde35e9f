#include "capture/record/worker/files/piece.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/container/member.h"
#include "archive/store/reader.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/os/file.h"
#include "base/os/thread.h"
#include "capture/target/clock.h"

#define MOST_KNOWN_FILES 20000
#define MOST_WAITING_SYNCS 8
#define TIME_GRAIN (2 * SECOND) // within which a file can change and keep its times

struct piece_maker {
	struct requests *requests;
	const char *name;
	GThreadPool *syncer;
	_Atomic uint64_t bytes;
	GMutex lock;
	GHashTable *hashes; // by inode, size and times
};

static void sync_and_close(void *data, void *user)
{
	AUTO_CLOSE int fd = GPOINTER_TO_INT(data) - 1;
	fdatasync(fd);
}

struct piece_maker *piece_maker_new(struct requests *requests, const char *store_name,
				    GError **error)
{
	GThreadPool *syncer = thread_start_queue(sync_and_close, error);
	if (!syncer)
		return NULL;
	struct piece_maker *maker = g_new0(struct piece_maker, 1);
	maker->requests = requests;
	maker->name = store_name;
	maker->syncer = syncer;
	g_mutex_init(&maker->lock);
	maker->hashes = string_map_new(g_free);
	return maker;
}

uint64_t piece_maker_free(struct piece_maker *maker)
{
	uint64_t bytes = maker->bytes;
	g_thread_pool_free(maker->syncer, false, true);
	g_mutex_clear(&maker->lock);
	g_hash_table_unref(maker->hashes);
	g_free(maker);
	return bytes;
}

/** Returns the errno of the answer, or 0. */
static int ask(const struct open_piece *piece, struct request request, const char *sha256)
{
	g_autofree struct reply *reply = NULL;
	request.piece = piece->number;
	requests_ask(piece->maker->requests, &request, sha256, &reply);
	return reply->error;
}

static bool make_room(void *piece, uint64_t size)
{
	return !ask(piece, (struct request){ REQUEST_STORE_MAKE_ROOM, .size = size }, NULL);
}

static bool fail_to_write(const struct open_piece *piece, GError **error)
{
	return fail_errno(error, "cannot write to the store %s", piece->maker->name);
}

static int open_draft(const struct open_piece *piece, uint64_t size, uint32_t *number,
		      GError **error)
{
	g_autofree struct reply *reply = NULL;
	int fd = requests_ask(piece->maker->requests,
			      &(struct request){ REQUEST_STORE_DRAFT, .size = size }, NULL, &reply);
	*number = reply->number;
	if (fd < 0 && *reply->text)
		fail(error, ERROR_SYSTEM, "%s", reply->text);
	else if (fd < 0)
		fail_to_write(piece, error);
	return fd;
}

static void drop_draft(const struct open_piece *piece, uint32_t draft)
{
	ask(piece, (struct request){ REQUEST_STORE_TIDY, .draft = draft }, NULL);
}

struct storing {
	struct open_piece *piece;
	const char *sha256;
	uint32_t part;
};

static bool store_part(const void *data, size_t size, void *user, GError **error)
{
	struct storing *file = user;
	struct open_piece *piece = file->piece;
	g_autoptr(GBytes) compressed = member_compress(data, size, MEMBER_FILES_LEVEL, NULL);
	data = g_bytes_get_data(compressed, &size);
	struct request request = { REQUEST_STORE_PLACE_PART, .start = file->part++ };
	AUTO_CLOSE int fd = open_draft(piece, size, &request.draft, error);
	if (fd < 0)
		return false;
	// Every later piece will rely on a part that has its name, also after a loss of power.
	if (!sink_write(fd, data, size, &piece->home.room) || fdatasync(fd) != 0) {
		fail_to_write(piece, error);
		drop_draft(piece, request.draft);
		return false;
	}
	piece->maker->bytes += size;
	errno = ask(piece, request, file->sha256);
	return !errno || fail_to_write(piece, error);
}

/** Returns ENOENT if the store lacks the file, and another errno if it cannot be had. */
static int use_file(const struct open_piece *piece, const char *sha256, uint64_t size)
{
	return ask(piece, (struct request){ REQUEST_STORE_USE_FILE, .size = size }, sha256);
}

static bool fail_to_use(const struct open_piece *piece, int cause, GError **error)
{
	errno = cause;
	return cause == EFBIG
		       ? fail(error, ERROR_LIMIT, "it does not fit in --max-size or on the disk")
		       : fail_to_write(piece, error);
}

static bool keep_file(void *piece, const struct content *content, GError **error)
{
	int cause = use_file(piece, content->sha256, content->size);
	if (cause == ENOENT)
		return content_stream(content, store_part,
				      &(struct storing){ piece, content->sha256 }, error);
	return !cause || fail_to_use(piece, cause, error);
}

/** What changes whenever the file's bytes do, or NULL if that cannot be relied on yet. */
static char *mark_of(const struct stat *status)
{
	int64_t changed = clock_nanoseconds(status->st_ctim);
	if (clock_read(CLOCK_REALTIME) - changed < TIME_GRAIN)
		return NULL;
	return g_strdup_printf("%" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %" PRId64,
			       (uint64_t)status->st_dev, (uint64_t)status->st_ino,
			       (int64_t)status->st_size, clock_nanoseconds(status->st_mtim),
			       changed);
}

static char *recall_hash(struct piece_maker *maker, const char *mark)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&maker->lock);
	(void)locker;
	return g_strdup(g_hash_table_lookup(maker->hashes, mark));
}

static void remember_hash(struct piece_maker *maker, const char *mark, const char *sha256)
{
	g_mutex_lock(&maker->lock);
	if (g_hash_table_size(maker->hashes) == MOST_KNOWN_FILES)
		g_hash_table_remove_all(maker->hashes);
	g_hash_table_insert(maker->hashes, g_strdup(mark), g_strdup(sha256));
	g_mutex_unlock(&maker->lock);
}

uint32_t piece_add_file(struct open_piece *piece, struct profile *profile, int fd, GError **error)
{
	struct stat status;
	g_autofree char *mark = fstat(fd, &status) == 0 ? mark_of(&status) : NULL;
	g_autofree char *known = mark ? recall_hash(piece->maker, mark) : NULL;
	int cause = known ? use_file(piece, known, status.st_size) : ENOENT;
	if (!cause)
		return profile_add_blob(
			profile,
			&(struct blob){ status.st_size, profile_add_string(profile, known) });
	if (cause != ENOENT)
		return fail_to_use(piece, cause, error);

	g_autoptr(Content) content = content_of_file(fd, error);
	if (content && mark && content->size == (uint64_t)status.st_size)
		remember_hash(piece->maker, mark, content->sha256);
	return content && keep_file(piece, content, error) ? blob_add_row(profile, content) : 0;
}

static void piece_free(struct open_piece *piece)
{
	container_writer_free(piece->writer);
	fd_clear(&piece->fd);
	fd_clear(&piece->list);
	g_free(piece);
}
typedef struct open_piece Piece;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Piece, piece_free)

static struct container_writer *open_writer(struct open_piece *piece, int fd, bool grows,
					    GError **error)
{
	return container_writer_new_piece(fcntl(fd, F_DUPFD_CLOEXEC, 0), piece->maker->name,
					  &piece->home, grows, error);
}

// It gets its name once it has a header, so that no reader meets it without one.
struct open_piece *piece_begin(struct piece_maker *maker, int64_t start, GError **error)
{
	g_autoptr(Piece) piece = g_new(struct open_piece, 1);
	*piece = (struct open_piece){ .maker = maker,
				      .home = { { make_room, piece }, keep_file },
				      .list = -1 };
	struct request request = { REQUEST_STORE_BEGIN_PIECE, .start = start };
	piece->fd = open_draft(piece, 0, &request.draft, error);
	if (piece->fd < 0 || !(piece->writer = open_writer(piece, piece->fd, true, error)))
		return NULL;
	g_autofree struct reply *reply = NULL;
	piece->list = requests_ask(maker->requests, &request, NULL, &reply);
	if (piece->list < 0) {
		fail_to_write(piece, error);
		return NULL;
	}
	piece->number = reply->number;
	piece->size_limit = reply->limit;
	return g_steal_pointer(&piece);
}

static void sync_later(const struct piece_maker *maker, int fd)
{
	int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (own >= 0)
		g_thread_pool_push(maker->syncer, GINT_TO_POINTER(own + 1), NULL);
}

void piece_note_flush(struct open_piece *piece)
{
	if (g_thread_pool_unprocessed(piece->maker->syncer) < MOST_WAITING_SYNCS) {
		sync_later(piece->maker, piece->list);
		sync_later(piece->maker, piece->fd);
	}
	// A recorder that is killed time and again within its first piece must keep the limits too.
	if (piece->number == 1 && !piece->has_flushed)
		ask(piece, (struct request){ REQUEST_STORE_TIDY }, NULL);
	piece->has_flushed = true;
}

/** Returns the draft that holds the packed piece, or 0: then it stays as it grew. */
static uint32_t pack(struct open_piece *piece, uint64_t *size)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t draft;
	AUTO_CLOSE int fd =
		piece_load_rows(profile, piece->fd, NULL) ? open_draft(piece, 0, &draft, NULL) : -1;
	if (fd < 0)
		return 0;
	g_autoptr(ContainerWriter) writer = open_writer(piece, fd, false, NULL);
	if (!writer || !container_writer_add_profile(writer, profile, NULL, NULL) ||
	    !container_writer_finish(writer, NULL) || fdatasync(fd) != 0) {
		drop_draft(piece, draft);
		return 0;
	}
	*size = container_writer_size(writer);
	return draft;
}

void piece_end(struct open_piece *piece, bool finished)
{
	uint64_t size = container_writer_size(piece->writer);
	fdatasync(piece->list);
	uint32_t draft = finished ? pack(piece, &size) : 0;
	piece->maker->bytes += size;
	ask(piece, (struct request){ REQUEST_STORE_END_PIECE, .draft = draft }, NULL);
	piece_free(piece);
}
