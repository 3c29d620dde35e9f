#include "archive/store/expiry.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/model/content.h"
#include "base/hash.h"
#include "base/os/byte_lock.h"
#include "base/os/file.h"
#include "base/quantity.h"

#define CLOCK_SKEW (3600 * SECOND) // that hosts which share a store may have
#define LINES_AT_ONCE 256

struct stored_file {
	uint64_t size;
	int64_t nr_users;
	bool is_taken; // we hold its lock
};

struct sweep {
	int root, locks;
	struct expiry *expiry;
	GHashTable *files;  // from hash to struct stored_file
	uint64_t unneeded;  // the size of those without users
	int64_t nr_unknown; // pieces whose lists cannot be read, so that any file may be needed
	uint64_t spared;    // unless 0, only the run's own pieces go for max_size, which this is on
			    // top of
};

/** 0 unless it is of the @type. */
static uint64_t size_on_disk(int folder, const char *name, mode_t type)
{
	struct stat status;
	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
	    (status.st_mode & S_IFMT) != type)
		return 0;
	return MAX(MAX(status.st_size, status.st_blocks * 512), 1);
}

/** Returns the size of a regular file, which it may remove. */
static uint64_t visit(int folder, const char *name, bool removes)
{
	uint64_t size = size_on_disk(folder, name, S_IFREG);
	return size && removes && unlinkat(folder, name, 0) != 0 ? 0 : size;
}

// A folder that holds anything else stays.
static void remove_folder(int root, const char *top, const char *name)
{
	AUTO_CLOSE int parent = store_open_folder(root, top, NULL, false);
	if (parent >= 0)
		unlinkat(parent, name, AT_REMOVEDIR);
}

static uint64_t visit_file(int root, const char *sha256, bool removes)
{
	AUTO_CLOSE int folder = store_open_folder(root, STORE_FILES, sha256, false);
	g_autoptr(GPtrArray) names = folder < 0 ? NULL : store_list_folder(folder, ".", NULL);
	uint64_t size = 0;
	for (unsigned i = 0; names && i < names->len; i++)
		if (store_is_part_name(names->pdata[i]))
			size += visit(folder, names->pdata[i], removes);
	if (size)
		size += size_on_disk(folder, ".", S_IFDIR);
	if (removes)
		remove_folder(root, STORE_FILES, sha256);
	return size;
}

// The list goes last, so that a kill leaves no piece without one.
static uint64_t visit_piece(int root, const struct piece_name *name, bool removes)
{
	AUTO_CLOSE int day = store_open_folder(root, STORE_PIECES, name->day, false);
	g_autofree char *piece = g_strconcat(name->id, PIECE_EXTENSION, NULL);
	g_autofree char *list = g_strconcat(name->id, USES_EXTENSION, NULL);
	uint64_t size = visit(day, piece, removes);
	if (removes && visit(day, piece, false))
		return 0;
	size += visit(day, list, removes);
	if (removes)
		remove_folder(root, STORE_PIECES, name->day);
	return size;
}

static void count_user(struct sweep *sweep, const char *sha256, int change)
{
	struct stored_file *file = g_hash_table_lookup(sweep->files, sha256);
	if (!file)
		return;
	sweep->unneeded -= file->nr_users ? 0 : file->size;
	file->nr_users = MAX(file->nr_users + change, 0);
	sweep->unneeded += file->nr_users ? 0 : file->size;
}

/** Takes @list. */
static void count_uses(struct sweep *sweep, int list, int change)
{
	AUTO_CLOSE int fd = list;
	char lines[LINES_AT_ONCE][SHA256_HEX_SIZE];
	ssize_t size = fd < 0 ? -1 : (ssize_t)sizeof(lines);
	for (uint64_t at = 0; size == sizeof(lines); at += sizeof(lines)) {
		size = fd_read_at(fd, lines, sizeof(lines), at);
		for (ssize_t i = 0; i < size / SHA256_HEX_SIZE; i++) {
			lines[i][SHA256_HEX_SIZE - 1] = '\0';
			count_user(sweep, lines[i], change);
			if (!store_is_hash(lines[i]))
				size = -1;
		}
	}
	sweep->nr_unknown += size < 0 ? change : 0;
}

/** The pieces, with those of which there is only the list: they are being made, or were removed. */
static GArray *list_all(int root, unsigned *nr_whole)
{
	g_autoptr(GArray) pieces =
		store_list_names(root, PIECE_EXTENSION, (struct date_range){ 0 });
	g_autoptr(GArray) lists =
		pieces ? store_list_names(root, USES_EXTENSION, (struct date_range){ 0 }) : NULL;
	if (!lists)
		return NULL;
	g_autoptr(GHashTable) ids = string_set_new();
	*nr_whole = pieces->len;
	for (unsigned i = 0; i < pieces->len; i++)
		string_set_keep(ids, g_array_index(pieces, struct piece_name, i).id);
	for (unsigned i = 0; i < lists->len; i++)
		if (!g_hash_table_contains(ids, g_array_index(lists, struct piece_name, i).id))
			g_array_append_val(pieces, g_array_index(lists, struct piece_name, i));
	return g_steal_pointer(&pieces);
}

static void count_all_uses(struct sweep *sweep, const GArray *pieces)
{
	for (unsigned i = 0; i < pieces->len; i++)
		count_uses(sweep,
			   store_open_piece(sweep->root,
					    &g_array_index(pieces, struct piece_name, i),
					    USES_EXTENSION),
			   1);
}

static bool measure_files(struct sweep *sweep)
{
	g_autoptr(GPtrArray) names = store_list_folder(sweep->root, STORE_FILES, NULL);
	for (unsigned i = 0; names && i < names->len; i++) {
		if (!store_is_hash(names->pdata[i]))
			continue;
		struct stored_file *file = g_new0(struct stored_file, 1);
		file->size = visit_file(sweep->root, names->pdata[i], false);
		sweep->unneeded += file->size;
		sweep->expiry->size += file->size;
		g_hash_table_insert(sweep->files, g_strdup(names->pdata[i]), file);
	}
	return names != NULL;
}

static void measure_pieces(struct sweep *sweep, const GArray *pieces)
{
	static const char *const tops[] = { ".", STORE_PIECES, STORE_FILES, STORE_DRAFTS };
	uint64_t *size = &sweep->expiry->size;
	*size += size_on_disk(sweep->root, STORE_MARK, S_IFREG);
	for (unsigned i = 0; i < G_N_ELEMENTS(tops); i++)
		*size += size_on_disk(sweep->root, tops[i], S_IFDIR);
	AUTO_CLOSE int days = store_open_folder(sweep->root, STORE_PIECES, NULL, false);
	for (unsigned i = 0; i < pieces->len; i++) {
		const struct piece_name *name = &g_array_index(pieces, struct piece_name, i);
		*size += visit_piece(sweep->root, name, false);
		if (!i || !g_str_equal(name->day, name[-1].day))
			*size += size_on_disk(days, name->day, S_IFDIR);
	}
}

static void count_as_freed(struct expiry *expiry, uint64_t size)
{
	expiry->size -= MIN(expiry->size, size);
	expiry->freed += size;
}

static void sweep_drafts(struct sweep *sweep)
{
	AUTO_CLOSE int folder = store_open_folder(sweep->root, STORE_DRAFTS, NULL, false);
	g_autoptr(GPtrArray) names = folder < 0 ? NULL : store_list_folder(folder, ".", NULL);
	for (unsigned i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		if (!store_is_draft_name(name))
			continue;
		sweep->expiry->size += visit(folder, name, false);
		if (byte_lock_take(sweep->locks, store_lock_of(name, ""), false))
			count_as_freed(sweep->expiry, visit(folder, name, true));
	}
}

static void remove_piece(struct sweep *sweep, const struct piece_name *name)
{
	int64_t lock = store_lock_of(name->id, PIECE_EXTENSION);
	if (!byte_lock_take(sweep->locks, lock, false))
		return;
	AUTO_CLOSE int list = store_open_piece(sweep->root, name, USES_EXTENSION);
	uint64_t size = visit_piece(sweep->root, name, true);
	if (size)
		count_uses(sweep, fd_steal(&list), -1);
	count_as_freed(sweep->expiry, size);
	byte_lock_release(sweep->locks, lock);
}

static void remove_stray_list(struct sweep *sweep, const struct piece_name *name)
{
	// Its recorder may have put the piece there since the listing, and ended.
	if (byte_lock_is_held(sweep->locks, store_lock_of(name->id, PIECE_EXTENSION)))
		return;
	AUTO_CLOSE int piece = store_open_piece(sweep->root, name, PIECE_EXTENSION);
	if (piece < 0 && errno == ENOENT)
		remove_piece(sweep, name);
}

// A file that a reader holds counts as gone, or reading would cost the store its history.
static uint64_t size_going(const struct sweep *sweep)
{
	return sweep->nr_unknown ? 0 : MIN(sweep->unneeded, sweep->expiry->size);
}

static bool is_too_large(const struct sweep *sweep)
{
	uint64_t size = sweep->expiry->size - size_going(sweep);
	return size - MIN(size, sweep->spared) > sweep->expiry->max_size;
}

static bool owes_room(const struct sweep *sweep)
{
	return sweep->expiry->freed < sweep->expiry->wanted && !size_going(sweep);
}

/** What the store would come to with only the pieces that @stays marks. */
static uint64_t size_with(const struct sweep *sweep, const struct piece_name *names,
			  const bool *stays, unsigned nr_whole)
{
	g_autoptr(GHashTable) files = g_hash_table_new_full(hash_string, g_str_equal, NULL, g_free);
	struct sweep trial = { .files = files };
	GHashTableIter iterator;
	void *sha256, *value;
	for (g_hash_table_iter_init(&iterator, sweep->files);
	     g_hash_table_iter_next(&iterator, &sha256, &value);) {
		struct stored_file file = { ((const struct stored_file *)value)->size };
		g_hash_table_insert(files, sha256, g_memdup2(&file, sizeof(file)));
		trial.unneeded += file.size;
	}
	uint64_t going = 0;
	for (unsigned i = 0; i < nr_whole; i++)
		if (stays[i])
			count_uses(&trial, store_open_piece(sweep->root, &names[i], USES_EXTENSION),
				   1);
		else
			going += visit_piece(sweep->root, &names[i], false);
	return sweep->expiry->size - MIN(sweep->expiry->size, going + trial.unneeded);
}

/** Marks the pieces that are in use. Returns whether another run is writing one of them. */
static bool mark_in_use(const struct sweep *sweep, const struct piece_name *names, bool *stays,
			unsigned nr_whole)
{
	bool is_shared = false;
	for (unsigned i = 0; i < nr_whole; i++) {
		stays[i] =
			byte_lock_is_held(sweep->locks, store_lock_of(names[i].id, USES_EXTENSION));
		if (!stays[i] || names[i].run == sweep->expiry->run)
			continue;
		is_shared = true;
		// A piece that has just begun is about to need the files of the one before.
		for (unsigned j = 0; j < i; j++)
			stays[j] |= names[j].run == names[i].run &&
				    names[j].number + 1 == names[i].number;
	}
	return is_shared;
}

// The history of others is not given up for a bound that would be missed even so.
static void weigh_bound(struct sweep *sweep, const struct piece_name *names, unsigned nr_whole)
{
	struct expiry *expiry = sweep->expiry;
	if (!expiry->bound || sweep->spared || !is_too_large(sweep))
		return;
	g_autofree bool *stays = g_new0(bool, nr_whole);
	bool is_shared = mark_in_use(sweep, names, stays, nr_whole);
	expiry->is_bound_too_low = size_with(sweep, names, stays, nr_whole) > expiry->bound;
	if (!expiry->is_bound_too_low || !is_shared)
		return;
	for (unsigned i = 0; i < nr_whole; i++)
		stays[i] = names[i].run != expiry->run;
	sweep->spared = size_with(sweep, names, stays, nr_whole);
}

static void sweep_pieces(struct sweep *sweep, const GArray *pieces, unsigned nr_whole)
{
	const struct expiry *expiry = sweep->expiry;
	const struct piece_name *names = (const void *)pieces->data;
	for (unsigned i = nr_whole; i < pieces->len; i++)
		remove_stray_list(sweep, &names[i]);
	for (unsigned i = 0; expiry->max_age && i < nr_whole; i++)
		if (expiry->now - names[i].end > expiry->max_age)
			remove_piece(sweep, &names[i]);
	// What is dated in the future came before the clock was set back, so it goes first.
	unsigned future = nr_whole;
	while (future && names[future - 1].start - CLOCK_SKEW > expiry->now)
		future--;
	weigh_bound(sweep, names, nr_whole);
	for (unsigned i = 0; i < nr_whole && (is_too_large(sweep) || owes_room(sweep)); i++) {
		const struct piece_name *name = &names[(future + i) % nr_whole];
		if (!sweep->spared || name->run == expiry->run || owes_room(sweep))
			remove_piece(sweep, name);
	}
}

// A recorder lists a file, and then waits for its lock before it looks whether the file is there.
// So the lists are read again once the locks are ours.
static void sweep_files(struct sweep *sweep)
{
	GHashTableIter iterator;
	void *sha256, *value;
	bool has_taken = false;
	for (g_hash_table_iter_init(&iterator, sweep->files);
	     !sweep->nr_unknown && g_hash_table_iter_next(&iterator, &sha256, &value);) {
		struct stored_file *file = value;
		file->is_taken = !file->nr_users &&
				 byte_lock_take(sweep->locks, store_lock_of(sha256, ""), false);
		has_taken |= file->is_taken;
	}
	unsigned nr_whole;
	g_autoptr(GArray) pieces = has_taken ? list_all(sweep->root, &nr_whole) : NULL;
	if (!pieces)
		return;
	count_all_uses(sweep, pieces);
	for (g_hash_table_iter_init(&iterator, sweep->files);
	     !sweep->nr_unknown && g_hash_table_iter_next(&iterator, &sha256, &value);) {
		const struct stored_file *file = value;
		if (file->is_taken && !file->nr_users)
			count_as_freed(sweep->expiry, visit_file(sweep->root, sha256, true));
	}
}

bool store_expire(int root, struct expiry *expiry)
{
	expiry->size = expiry->freed = 0;
	expiry->is_bound_too_low = false;
	AUTO_CLOSE int locks = store_open_mark(root, "", true, NULL);
	if (locks < 0 || !byte_lock_take(locks, STORE_EXPIRY_LOCK, true))
		return false;
	g_autoptr(GHashTable) files = string_map_new(g_free);
	struct sweep sweep = { root, locks, expiry, files };
	unsigned nr_whole;
	g_autoptr(GArray) pieces = measure_files(&sweep) ? list_all(root, &nr_whole) : NULL;
	if (!pieces)
		return false;
	measure_pieces(&sweep, pieces);
	sweep_drafts(&sweep);
	count_all_uses(&sweep, pieces);
	sweep_pieces(&sweep, pieces, nr_whole);
	sweep_files(&sweep);
	if (expiry->freed || !expiry->wanted)
		return true;
	// The files without users were all held, so pieces have to go after all.
	sweep.nr_unknown++;
	sweep_pieces(&sweep, pieces, nr_whole);
	return true;
}
