#include "analyze/views/annotate/source_files.h"

#include <errno.h>
#include <sys/stat.h>

#include "analyze/views/annotate/witness.h"
#include "archive/locate/file_opener.h"
#include "archive/locate/sources.h"
#include "archive/model/blobs.h"
#include "archive/model/language.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "base/quantity.h"
#include "base/row_map.h"
#include "base/text.h"

#define LIMIT_ALL_SOURCES (256 * MIB) // in memory; once past it, no further file is read

const char *const source_state_names[NR_SOURCE_STATES] = {
	[SOURCE_MISSING] = "missing",	    [SOURCE_ARCHIVED] = "archived",
	[SOURCE_VERIFIED] = "verified",	    [SOURCE_UNVERIFIED] = "unverified",
	[SOURCE_NEWER_COPY] = "unverified", [SOURCE_MODIFIED] = "mismatch",
	[SOURCE_MISMATCH] = "mismatch",
};

struct file_key {
	uint64_t object, path; // the address of the path in source_files.paths
};

// Objects that agree on this share one file.
struct identity {
	uint64_t path;
	uint32_t blob, md5;
};

struct found_file {
	struct source_file file;
	bool certain;	    // its checksum is the debuginfo's
	bool is_original;   // it is the very file that the recorded path leads to
	struct stat status; // of a local file
};

/** A path as one object has it. */
struct mention {
	struct identity identity;
	struct found_file *found; // NULL until it is asked for
	bool has_rival;		  // two scripts ran under it, and samples do not say which
};

struct source_files {
	const struct analysis *analysis;
	const struct profile *decoded;
	const struct annotation_options *options;
	GPtrArray *files;
	GHashTable *paths, *witnesses; // a set of strings; by object
	struct row_map mentions;       // by file_key
	struct table identities;       // in the order of files
	uint64_t held;		       // the bytes that their text takes
};

static void source_file_free(void *pointer)
{
	struct source_file *file = pointer;
	g_free((char *)file->path);
	g_free((char *)file->found_at);
	g_string_free(file->characters, true);
	g_array_unref(file->text);
	g_array_unref(file->lines);
	g_free(file);
}

/** The pointer holds until the next call. */
static struct mention *mention_of(struct source_files *sources, uint32_t object, const char *path)
{
	struct file_key key = { object, (uintptr_t)string_set_keep(sources->paths, path) };
	struct mention *mention = row_map_get(&sources->mentions, &key);
	mention->identity.path = key.path;
	return mention;
}

struct source_files *source_files_new(const struct analysis *analysis,
				      const struct profile *decoded,
				      const struct annotation_options *options, GPtrArray *files)
{
	struct source_files *sources = g_new(struct source_files, 1);
	*sources = (struct source_files){ analysis, decoded, options, files, string_set_new() };
	sources->witnesses = g_hash_table_new_full(NULL, NULL, NULL, witness_free);
	g_ptr_array_set_free_func(files, source_file_free);
	row_map_init(&sources->mentions, sizeof(struct file_key), sizeof(struct mention));
	table_init(&sources->identities, sizeof(struct identity));

	const struct profile *profile = analysis->profile;
	profile_for_each(profile, TABLE_LINK, id) {
		const struct link *link = profile_link(profile, id);
		if (link->role == ROLE_SOURCE && blob_is_present(profile, link->blob))
			mention_of(sources, link->object, profile_string(profile, link->name))
				->identity.blob = link->blob;
	}
	profile_for_each(profile, TABLE_CHECKSUM, id) {
		const struct checksum *checksum = profile_checksum(profile, id);
		struct mention *mention = mention_of(sources, checksum->object,
						     profile_string(profile, checksum->file));
		mention->has_rival |=
			mention->identity.md5 && language_of_object(profile, checksum->object);
		mention->identity.md5 = checksum->md5;
	}
	return sources;
}

void source_files_free(struct source_files *sources)
{
	row_map_clear(&sources->mentions);
	table_clear(&sources->identities);
	g_hash_table_unref(sources->paths);
	g_hash_table_unref(sources->witnesses);
	g_free(sources);
}

/** Steps @in over a line, and returns it without its end. */
static struct cursor next_line(struct cursor *in)
{
	const uint8_t *end = memchr(in->at, '\n', cursor_left(in));
	size_t size = (end ?: in->end) - in->at;
	const uint8_t *line = cursor_bytes(in, size + !!end);
	return cursor_over(line, size - (size && line[size - 1] == '\r'));
}

static struct cursor without_byte_order_mark(GBytes *bytes)
{
	struct cursor in = cursor_of_bytes(bytes);
	if (cursor_left(&in) >= 3 && !memcmp(in.at, "\xef\xbb\xbf", 3))
		cursor_bytes(&in, 3);
	return in;
}

/** Appends @line, up to any NUL, as clean text but for its tabs. */
static void append_line(GString *characters, struct cursor line)
{
	const char *at = (const char *)line.at, *end = at + strnlen(at, cursor_left(&line));
	while (at < end) {
		if (*at == '\t' || g_ascii_isprint(*at)) {
			g_string_append_c(characters, *at);
			at++;
			continue;
		}
		const char *stop = memchr(at, '\t', end - at) ?: end;
		g_autofree char *raw = g_strndup(at, stop - at), *clean = text_clean(raw);
		g_string_append(characters, clean);
		at = stop;
	}
	g_string_append_c(characters, '\0');
}

static void take_text(struct source_file *file, GBytes *bytes)
{
	g_string_truncate(file->characters, 0);
	g_array_set_size(file->text, 0);
	for (struct cursor in = without_byte_order_mark(bytes); !cursor_at_end(&in);) {
		uint32_t start = file->characters->len;
		g_array_append_val(file->text, start);
		append_line(file->characters, next_line(&in));
	}
}

/** Whether @md5 is that of @bytes, as they are or with Unix line ends. */
static bool has_md5(GBytes *bytes, const char *md5)
{
	if (!*md5)
		return false;
	g_autofree char *exact = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, bytes);
	if (g_str_equal(md5, exact))
		return true;
	g_autoptr(GChecksum) plain = g_checksum_new(G_CHECKSUM_MD5);
	for (struct cursor in = without_byte_order_mark(bytes); !cursor_at_end(&in);) {
		struct cursor line = next_line(&in);
		g_checksum_update(plain, line.at, cursor_left(&line));
		g_checksum_update(plain, (const uint8_t *)"\n", in.at[-1] == '\n');
	}
	return g_str_equal(md5, g_checksum_get_string(plain));
}

static GBytes *read_archived(const struct analysis *analysis, const char *path, uint32_t blob)
{
	g_autoptr(GError) error = NULL;
	GBytes *bytes = NULL;
	if (profile_blob(analysis->profile, blob)->size <= LIMIT_SOURCE_SIZE)
		bytes = blob_read(analysis->profile, blob, &error);
	if (!bytes)
		feedback_note(analysis->feedback, "cannot show the archived %s: %s", path,
			      error ? error->message : "it is larger than the limit of 64 MiB");
	return bytes;
}

static GBytes *read_local(const char *path, struct feedback *feedback)
{
	g_autoptr(GError) error = NULL;
	AUTO_CLOSE int fd = file_opener_open(&local_opener, path);
	if (fd < 0 && errno == EACCES)
		fail_errno(&error, "cannot open it");
	GBytes *bytes = fd < 0 ? NULL : file_read_all(fd, LIMIT_SOURCE_SIZE, &error);
	if (error)
		feedback_note(feedback, "cannot show %s: %s", path, error->message);
	return bytes;
}

static void add_candidate(const struct source_files *sources, GPtrArray *candidates,
			  const char *folder, const char *tail)
{
	folder = *folder ? folder : ".";
	g_autofree char *path = g_build_filename(folder, tail, NULL);
	if (path_stays_below(path, folder))
		g_ptr_array_add(candidates, g_steal_pointer(&path));
	else if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
		feedback_note(sources->analysis->feedback,
			      "%s is not read: a link leads it out of %s", path, folder);
}

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec > b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec > b.tv_nsec);
}

static bool is_after_build(const struct analysis *analysis, uint32_t object, struct timespec time)
{
	const struct profile *profile = analysis->profile;
	return source_is_after_build(time,
				     profile_string(profile, profile_object(profile, object)->path),
				     object_facts_at(analysis->objects, object)->verdict.mtime);
}

static bool is_after_recording(const struct profile *profile, struct timespec time)
{
	int64_t last = 0;
	profile_for_each(profile, TABLE_SOURCE, id)
		last = MAX(last, profile_source(profile, id)->start_time);
	return last && is_later(time, (struct timespec){ last / SECOND, last % SECOND });
}

/** `mv` and `cp -p` put another text in a file's place under an old modification time. */
static bool is_modified(const struct analysis *analysis, uint32_t object, const struct stat *status)
{
	return is_after_build(analysis, object, status->st_mtim) ||
	       is_after_recording(analysis->profile, status->st_ctim);
}

static struct witness *witness_of(const struct source_files *sources, uint32_t object)
{
	void *key = GUINT_TO_POINTER(object);
	if (!g_hash_table_contains(sources->witnesses, key))
		g_hash_table_insert(sources->witnesses, key,
				    witness_new(sources->analysis, object));
	return g_hash_table_lookup(sources->witnesses, key);
}

// The path comes from a stranger's archive. With its ".." resolved against the root first, no part
// of it can lead out of the user's folder. Nor can a link, which may have come with the archive.
static GPtrArray *local_candidates(const struct source_files *sources, uint32_t object,
				   const char *raw_path)
{
	const struct annotation_options *options = sources->options;
	GPtrArray *candidates = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *path = g_canonicalize_filename(raw_path, "/");
	for (char **map = options->source_maps; map && *map; map++) {
		g_auto(GStrv) sides = g_strsplit(*map, "=", 2);
		if (g_strv_length(sides) != 2)
			continue;
		g_autofree char *from = g_canonicalize_filename(sides[0], "/");
		size_t length = g_str_equal(from, "/") ? 0 : strlen(from);
		if (!strncmp(path, from, length) && (path[length] == '/' || !path[length]))
			add_candidate(sources, candidates, sides[1], path + length);
	}
	struct stat status;
	bool is_vouched = options->in_place && g_path_is_absolute(raw_path) &&
			  stat(raw_path, &status) == 0 &&
			  witness_vouches(witness_of(sources, object), sources->decoded, raw_path,
					  status.st_uid);
	bool is_stale = is_vouched && is_modified(sources->analysis, object, &status);
	if (is_vouched && !is_stale)
		g_ptr_array_add(candidates, g_strdup(raw_path));
	const char *longest = path + strlen(path) - MIN(strlen(path), PATH_MAX);
	for (const char *tail = strchr(longest, '/'); tail; tail = strchr(tail + 1, '/'))
		for (char **dir = options->source_dirs; dir && *dir; dir++)
			add_candidate(sources, candidates, *dir, tail);
	if (is_vouched && is_stale)
		g_ptr_array_add(candidates, g_strdup(raw_path));
	return candidates;
}

static void describe_local(struct found_file *found, const char *found_at, const char *recorded)
{
	struct stat original;
	found->is_original =
		stat(found_at, &found->status) == 0 && stat(recorded, &original) == 0 &&
		found->status.st_dev == original.st_dev && found->status.st_ino == original.st_ino;
	g_free((char *)found->file.found_at);
	found->file.found_at = text_clean(found_at);
}

/** Takes the first local file, or one with the right checksum if there is any. */
static void find_local(const struct source_files *sources, struct found_file *found,
		       uint32_t object, const char *path, const char *md5)
{
	struct source_file *file = &found->file;
	g_autoptr(GPtrArray) candidates = local_candidates(sources, object, path);
	for (guint i = 0; i < candidates->len; i++) {
		g_autoptr(GBytes) bytes =
			read_local(candidates->pdata[i], sources->analysis->feedback);
		if (!bytes)
			continue;
		found->certain = has_md5(bytes, md5);
		if (!found->certain && file->state != SOURCE_MISSING)
			continue;
		take_text(file, bytes);
		describe_local(found, candidates->pdata[i], path);
		file->state = found->certain ? SOURCE_VERIFIED
			      : *md5	     ? SOURCE_MISMATCH
					     : SOURCE_UNVERIFIED;
		if (file->state != SOURCE_MISMATCH)
			return;
	}
}

static void find_text(const struct source_files *sources, struct found_file *found, uint32_t object,
		      const char *path, const struct identity *identity)
{
	const char *md5 = profile_string(sources->analysis->profile, identity->md5);
	g_autoptr(GBytes) bytes =
		identity->blob ? read_archived(sources->analysis, path, identity->blob) : NULL;
	if (bytes) {
		take_text(&found->file, bytes);
		found->certain = has_md5(bytes, md5);
		found->file.state = found->certain || !*md5 ? SOURCE_ARCHIVED : SOURCE_MISMATCH;
	}
	if (found->file.state != SOURCE_ARCHIVED)
		find_local(sources, found, object, path, md5);
}

static struct found_file *find_file(struct source_files *sources, uint32_t object, const char *path,
				    struct identity identity)
{
	uint32_t index = table_intern(&sources->identities, &identity) - 1;
	if (index < sources->files->len)
		return sources->files->pdata[index];

	struct found_file *found = g_new0(struct found_file, 1);
	found->file = (struct source_file){
		.index = index,
		.path = text_clean(path),
		.state = SOURCE_MISSING,
		.found_at = g_strdup(""),
		.characters = g_string_new(NULL),
		.text = g_array_new(false, false, sizeof(uint32_t)),
		.lines = g_array_new(false, false, sizeof(struct annotated_line)),
	};
	if (sources->held >= LIMIT_ALL_SOURCES)
		feedback_note(
			sources->analysis->feedback,
			"the source files reach the limit of %u MiB in all, so some are missing",
			(unsigned)(LIMIT_ALL_SOURCES / MIB));
	else if (sources->options->source)
		find_text(sources, found, object, path, &identity);
	sources->held += found->file.characters->len + found->file.text->len * sizeof(uint32_t);
	g_ptr_array_add(sources->files, found);
	return found;
}

/** A file that nothing else verifies must be older than each object that was built from it. */
static void judge_times(const struct analysis *analysis, struct found_file *found, uint32_t object)
{
	if (found->file.state != SOURCE_UNVERIFIED)
		return;
	if (found->is_original && is_modified(analysis, object, &found->status))
		found->file.state = SOURCE_MODIFIED;
	else if (is_after_build(analysis, object, found->status.st_mtim))
		found->file.state = SOURCE_NEWER_COPY;
}

struct source_file *source_files_get(struct source_files *sources, uint32_t object,
				     const char *path)
{
	if (!*path)
		return NULL;
	struct mention *mention = mention_of(sources, object, path);
	if (!mention->found) {
		mention->found = find_file(sources, object, path, mention->identity);
		if (!sources->options->ignore_times)
			judge_times(sources->analysis, mention->found, object);
		if (mention->has_rival && mention->found->file.state != SOURCE_MISSING)
			mention->found->file.state = SOURCE_MISMATCH;
	}
	return &mention->found->file;
}

// gcc gives no checksums, so most files can only be tested against what the debuginfo says of them.
static bool is_in_doubt(const struct source_file *file)
{
	return file->state != SOURCE_MISSING && !((const struct found_file *)file)->certain;
}

static bool holds_no_code(const char *line)
{
	line += strspn(line, " \t");
	return !*line || g_str_has_prefix(line, "// ");
}

void source_file_expect_line(struct source_file *file, uint32_t number)
{
	// Compilers put code that they made up at the first or the last line, whatever is there.
	bool is_inner = number > 1 && number < file->text->len;
	if (is_in_doubt(file) && (number > file->text->len ||
				  (is_inner && holds_no_code(source_file_text(file, number)))))
		file->state = SOURCE_MISMATCH;
}

/** Whether @line starts at the margin, has the word @name before a "(", and is no declaration. */
static bool looks_like_definition(const char *line, const char *name)
{
	const char *found = g_ascii_isalpha(*line) || *line == '_' ? strstr(line, name) : NULL;
	if (!found || (found > line && (g_ascii_isalnum(found[-1]) || found[-1] == '_')))
		return false;
	const char *after = found + strlen(name);
	return after[strspn(after, " ")] == '(' && strchr(after, ')') &&
	       (strchr(after, '{') || !strchr(after, ';'));
}

/** The word that a function's own line must have, or "" for lambdas, templates and operators. */
static char *defining_word(const char *name)
{
	g_autofree char *qualified = g_strndup(name, strcspn(name, "("));
	const char *colon = strrchr(qualified, ':');
	const char *word = colon ? colon + 1 : qualified;
	bool plain = !strstr(name, ")::") && !g_str_equal(word, "operator") &&
		     !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")];
	return g_strdup(plain ? word : "");
}

void source_file_expect_function(struct source_file *file, const char *name, uint32_t number)
{
	g_autofree char *word = defining_word(name);
	const char *expected = source_file_text(file, number);
	// The name's absence alone proves nothing, since a macro may have made it.
	if (!is_in_doubt(file) || !number || !*word || (expected && strstr(expected, word)))
		return;
	for (uint32_t other = 1; other <= file->text->len; other++)
		if (looks_like_definition(source_file_text(file, other), word))
			file->state = SOURCE_MISMATCH;
}
