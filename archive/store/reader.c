#include "archive/store/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "archive/container/loader.h"
#include "archive/container/member_scan.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/os/byte_lock.h"
#include "base/os/file.h"
#include "base/text.h"

typedef struct visit {
	struct input *folder;
	bool is_of_one; // the input is the piece `one`
	struct piece_name one;
	struct member_source *source; // which owns the locks
	int locks;
	GHashTable *files; // from hash to struct content
	struct loading loading;
} Visit;

static void visit_clear(struct visit *visit)
{
	g_clear_pointer(&visit->files, g_hash_table_unref);
	g_clear_pointer(&visit->source, member_source_unref);
	input_free(visit->folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Visit, visit_clear)

/** The store that the file @input is a piece of, or NULL. */
static struct input *open_store_around(const struct input *input, struct piece_name *name)
{
	g_autofree char *path = input->path ? realpath(input->path, NULL) : NULL;
	if (!path || !piece_name_parse(name, text_base_name(path), PIECE_EXTENSION))
		return NULL;
	g_autofree char *tail =
		g_strdup_printf("/" STORE_PIECES "/%s/%s" PIECE_EXTENSION, name->day, name->id);
	if (!g_str_has_suffix(path, tail))
		return NULL;
	path[MAX(strlen(path) - strlen(tail), 1)] = '\0';
	g_autoptr(Input) folder = input_open(path, NULL);
	return folder && store_is_marked(folder->fd) ? g_steal_pointer(&folder) : NULL;
}

bool store_recognize(const struct input *input)
{
	if (input->is_folder)
		return store_is_marked(input->fd);
	struct piece_name name;
	g_autoptr(Input) folder = open_store_around(input, &name);
	return folder != NULL;
}

static struct content *open_file(struct visit *visit, const char *sha256, uint64_t size,
				 GError **error)
{
	// Where there are no locks, there is no recorder either.
	byte_lock_share(visit->locks, store_lock_of(sha256, ""));
	g_autoptr(GArray) sizes = store_find_parts(visit->folder->fd, sha256, size);
	g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct member_place));
	uint64_t stored_size = 0;
	for (unsigned i = 0; sizes && i < sizes->len; i++) {
		struct member_place place = { 0, g_array_index(sizes, uint64_t, i) };
		g_array_append_val(places, place);
		stored_size += place.size;
	}
	if (!sizes || size > expansion_limit(stored_size))
		return fail_null(error, ERROR_NOT_FOUND,
				 "is %s; if the store is a copy, copy it again",
				 sizes ? "damaged" : "absent");
	visit->loading.summary.files_size += stored_size;
	g_autoptr(Content) content = member_source_file(visit->source, sha256, size, places);
	if (!visit->loading.checks_files || content_verify(content, error))
		return g_steal_pointer(&content);
	g_prefix_error(error, "fails its check: ");
	return NULL;
}

static void release_file(void *content)
{
	if (content)
		content_unref(content);
}

static struct content *find_file(void *user, const char *sha256, uint64_t size, const char *name)
{
	struct visit *visit = user;
	void *content;
	g_autofree char *key = g_strdup_printf("%s %" G_GUINT64_FORMAT, sha256, size);
	if (g_hash_table_lookup_extended(visit->files, key, NULL, &content))
		return content;
	g_autoptr(GError) fault = NULL;
	content = open_file(visit, sha256, size, &fault);
	if (!content)
		loading_note_loss(&visit->loading, visit->folder->name,
				  STORE_FILES "/%s, which is %s, %s", sha256, name, fault->message);
	g_hash_table_insert(visit->files, g_steal_pointer(&key), content);
	return content;
}

static bool visit_begin(struct visit *visit, const struct input *input, GError **error)
{
	visit->is_of_one = !input->is_folder;
	visit->folder = visit->is_of_one ? open_store_around(input, &visit->one)
					 : input_open_fd(input->fd, input->name, NULL);
	if (!visit->folder)
		return fail(error, ERROR_SYSTEM, "cannot open the store of %s", input->name);
	AUTO_CLOSE int locks = store_open_mark(visit->folder->fd, input->name, false, error);
	if (locks < 0 || !(visit->source = member_source_new(visit->folder, error)))
		return false;
	visit->locks = fd_steal(&locks);
	member_source_keep_open(visit->source, visit->locks);
	visit->files = string_map_new(release_file);
	visit->loading.find_file = find_file;
	visit->loading.user = visit;
	return true;
}

static GArray *list_names(const struct visit *visit, struct date_range window, GError **error)
{
	GArray *names = visit->is_of_one
				? g_array_append_val(g_array_new(false, false, sizeof(visit->one)),
						     visit->one)
				: store_list_names(visit->folder->fd, PIECE_EXTENSION, window);
	if (!names)
		fail_errno(error, "cannot list the pieces of %s", visit->folder->name);
	return names;
}

const char *piece_state_name(enum piece_state state)
{
	static const char *const names[] = { "finished", "writing", "unfinished" };
	return names[state];
}

/** Fails if the piece has expired. */
static bool examine(const struct visit *visit, struct store_piece *piece)
{
	// In this order, so that a piece that is being finished is not taken for an abandoned one.
	bool is_held =
		byte_lock_is_held(visit->locks, store_lock_of(piece->name.id, USES_EXTENSION));
	AUTO_CLOSE int fd = store_open_piece(visit->folder->fd, &piece->name, PIECE_EXTENSION);
	struct stat status;
	if (fd < 0 && errno == ENOENT)
		return false;
	piece->size = fd >= 0 && fstat(fd, &status) == 0 ? status.st_size : 0;
	bool has_end = tar_has_end(fd, piece->size);
	piece->state = is_held ? PIECE_WRITING : has_end ? PIECE_FINISHED : PIECE_UNFINISHED;
	return true;
}

GArray *store_list_pieces(const struct input *input, struct date_range window, GError **error)
{
	g_auto(Visit) visit = { 0 };
	g_autoptr(GArray) names =
		visit_begin(&visit, input, error) ? list_names(&visit, window, error) : NULL;
	if (!names)
		return NULL;
	GArray *pieces = g_array_new(false, false, sizeof(struct store_piece));
	for (unsigned i = 0; i < names->len; i++) {
		struct store_piece piece = { g_array_index(names, struct piece_name, i) };
		if (examine(&visit, &piece))
			g_array_append_val(pieces, piece);
	}
	return pieces;
}

static bool load_tar(struct loading *loading, int fd, const char *name, GError **error)
{
	g_autoptr(Input) input = input_of_scratch(fd, name, error);
	// A machine that loses power can leave the name of a new file without its bytes.
	if (input && !input->size)
		return true;
	g_autoptr(MemberSource) source = input ? member_source_new(input, error) : NULL;
	g_autoptr(GPtrArray) lists = source ? member_scan(input, source, error) : NULL;
	for (unsigned i = 0; lists && i < lists->len; i++)
		if (!loading_add(loading, name, source, lists->pdata[i], error))
			return false;
	return lists != NULL;
}

/** A piece at fault is noted, and one that has expired since the listing is passed over. */
static bool load_piece(struct visit *visit, const struct piece_name *piece, GError **error)
{
	struct loading *loading = &visit->loading;
	g_autofree char *file = g_strconcat(piece->id, PIECE_EXTENSION, NULL);
	g_autofree char *name =
		g_build_filename(visit->folder->name, STORE_PIECES, piece->day, file, NULL);
	// While the piece stays, so do its files, until they have locks of their own.
	int64_t lock = store_lock_of(piece->id, PIECE_EXTENSION);
	byte_lock_share(visit->locks, lock);
	AUTO_CLOSE int fd = store_open_piece(visit->folder->fd, piece, PIECE_EXTENSION);
	g_autoptr(GError) fault = NULL;
	if (fd < 0 && errno != ENOENT)
		fail_errno(&fault, "it cannot be opened");
	if (fd >= 0 && load_tar(loading, fd, name, &fault))
		loading->summary.nr_pieces++;
	byte_lock_release(visit->locks, lock);
	if (!fault)
		return true;
	if (fault->code == ERROR_LIMIT || fault->code == ERROR_UNSUPPORTED)
		return fail(error, fault->code, "cannot read %s: %s%s", name, fault->message,
			    fault->code == ERROR_LIMIT && loading->summary.nr_pieces
				    ? "; read less of the store with --since and --until"
				    : "");
	loading_note_loss(loading, name, "%s", fault->message);
	loading->is_damaged = true;
	return true;
}

static bool load_pieces(struct visit *visit, const struct piece_name *names, unsigned count,
			GError **error)
{
	struct loading *loading = &visit->loading;
	loading_begin(loading);
	bool loaded = true;
	for (unsigned i = 0; loaded && i < count; i++) {
		loading->is_quiet = count > 1;
		loaded = load_piece(visit, &names[i], error);
		feedback_progress(loading->feedback, "reading pieces", i + 1, count);
	}
	return loading_end(loading, visit->folder->name, loaded, error);
}

static bool has_watched(const struct profile *profile, uint32_t first_span,
			struct date_range window)
{
	for (uint32_t id = first_span; id < profile_len(profile, TABLE_SPAN); id++) {
		const struct span *span = profile_span(profile, id);
		uint64_t start =
			(uint64_t)profile_source(profile, span->source)->start_time + span->start;
		if (date_range_meets(&window, start, start + span->duration - 1))
			return true;
	}
	return false;
}

static bool load_landmarks(struct visit *visit, const GArray *loaded, struct date_range window,
			   GError **error)
{
	g_autoptr(GArray) all = list_names(visit, (struct date_range){ 0 }, error);
	if (!all)
		return false;
	if (!all->len)
		feedback_note(visit->loading.feedback, "the store %s is empty",
			      visit->folder->name);
	g_autoptr(GHashTable) ids = string_set_new();
	for (unsigned i = 0; i < loaded->len; i++)
		string_set_keep(ids, g_array_index(loaded, struct piece_name, i).id);
	const struct piece_name *names = (const void *)all->data;
	unsigned nr_before = 0;
	while (nr_before < all->len && names[nr_before].start < window.since)
		nr_before++;
	for (unsigned i = 0; i < all->len; i++)
		if ((!i || i + 1 == nr_before || i == nr_before || i + 1 == all->len) &&
		    !g_hash_table_contains(ids, names[i].id) &&
		    !load_piece(visit, &names[i], error))
			return false;
	return true;
}

bool store_load(struct profile *profile, const struct input *input, struct date_range window,
		struct container_summary *summary, struct feedback *feedback, GError **error)
{
	g_auto(Visit) visit = { .loading = { profile, feedback } };
	g_autoptr(GArray) names =
		visit_begin(&visit, input, error) ? list_names(&visit, window, error) : NULL;
	if (!names || !load_pieces(&visit, (const void *)names->data, names->len, error))
		return false;
	const struct profile_mark *before = &visit.loading.before;
	bool has_missed = date_range_is_set(&window)
				  ? !has_watched(profile, before->lens[TABLE_SPAN], window)
				  : !names->len;
	if (has_missed && !load_landmarks(&visit, names, window, error)) {
		profile_rewind(profile, before);
		return false;
	}
	if (summary)
		*summary = visit.loading.summary;
	return true;
}

bool store_load_piece(struct profile *profile, const struct input *input,
		      const struct piece_name *name, struct feedback *feedback, GError **error)
{
	g_auto(Visit) visit = { .loading = { profile, feedback } };
	return visit_begin(&visit, input, error) && load_pieces(&visit, name, 1, error) &&
	       (visit.loading.summary.nr_pieces ||
		fail(error, ERROR_NOT_FOUND, "the piece %s has expired", name->id));
}

bool store_verify(const struct input *input, struct container_summary *summary,
		  struct feedback *feedback, GError **error)
{
	g_auto(Visit) visit = {
		.loading = { .feedback = feedback, .checks_files = true, .is_quiet = true }
	};
	g_autoptr(GArray) names = visit_begin(&visit, input, error)
					  ? list_names(&visit, (struct date_range){ 0 }, error)
					  : NULL;
	for (unsigned i = 0; names && i < names->len; i++) {
		g_autoptr(Profile) profile = visit.loading.profile = profile_new();
		visit.loading.expanded_size = 0;
		if (!load_piece(&visit, &g_array_index(names, struct piece_name, i), error))
			return false;
		visit.loading.summary.nr_samples += profile->samples.len;
		visit.loading.summary.nr_files = g_hash_table_size(visit.files);
		feedback_progress(feedback, "checking pieces", i + 1, names->len);
	}
	*summary = visit.loading.summary;
	return names != NULL;
}

static struct content *find_no_file(void *user, const char *sha256, uint64_t size, const char *name)
{
	return NULL;
}

bool piece_load_rows(struct profile *profile, int fd, GError **error)
{
	struct loading loading = { profile, .find_file = find_no_file };
	return load_tar(&loading, fd, "the piece", error) &&
	       ((!loading.summary.nr_faults && !loading.summary.has_unread) ||
		fail(error, ERROR_INVALID, "the piece is damaged"));
}
