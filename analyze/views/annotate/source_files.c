#include "analyze/views/annotate/source_files.h"

#include <errno.h>
#include <sys/stat.h>

#include "archive/locate/file_opener.h"
#include "archive/model/blobs.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "base/text.h"

#define LIMIT_ALL_SOURCES (256 * MIB) // in memory; once past it, no further file is read

const char *const source_state_names[NR_SOURCE_STATES] = {
	[SOURCE_MISSING] = "missing",	[SOURCE_ARCHIVED] = "archived",
	[SOURCE_VERIFIED] = "verified", [SOURCE_UNVERIFIED] = "unverified",
	[SOURCE_MISMATCH] = "mismatch",
};

struct file_key {
	uint32_t object, path;
};

// Objects that agree on this share one file.
struct identity {
	uint32_t path, blob, md5;
};

struct source_files {
	const struct analysis *analysis;
	const struct annotation_options *options;
	GPtrArray *files;
	struct table keys;	 // of struct file_key
	GArray *key_identities;	 // of struct identity, by key
	struct table identities; // in the order of files
	uint64_t held;		 // the bytes that their text takes
};

struct found_file {
	struct source_file file;
	bool certain; // its checksum is the debuginfo's
};

static void source_file_free(void *pointer)
{
	struct source_file *file = pointer;
	g_free((char *)file->found_at);
	g_string_free(file->characters, true);
	g_array_unref(file->text);
	g_array_unref(file->lines);
	g_free(file);
}

/** The pointer holds until the next call. */
static struct identity *identity_of(struct source_files *sources, uint32_t object, uint32_t path)
{
	uint32_t key = table_intern(&sources->keys, &(struct file_key){ object, path });
	g_array_set_size(sources->key_identities, sources->keys.len);
	struct identity *identity = &g_array_index(sources->key_identities, struct identity, key);
	identity->path = path;
	return identity;
}

struct source_files *source_files_new(const struct analysis *analysis,
				      const struct annotation_options *options, GPtrArray *files)
{
	struct source_files *sources = g_new(struct source_files, 1);
	*sources = (struct source_files){ analysis, options, files };
	g_ptr_array_set_free_func(files, source_file_free);
	table_init(&sources->keys, sizeof(struct file_key));
	table_init(&sources->identities, sizeof(struct identity));
	sources->key_identities = g_array_new(false, true, sizeof(struct identity));

	const struct profile *profile = analysis->profile;
	profile_for_each(profile, TABLE_LINK, id) {
		const struct link *link = profile_link(profile, id);
		if (link->role == ROLE_SOURCE && blob_is_present(profile, link->blob))
			identity_of(sources, link->object, link->name)->blob = link->blob;
	}
	profile_for_each(profile, TABLE_CHECKSUM, id) {
		const struct checksum *checksum = profile_checksum(profile, id);
		identity_of(sources, checksum->object, checksum->file)->md5 = checksum->md5;
	}
	return sources;
}

void source_files_free(struct source_files *sources)
{
	table_clear(&sources->keys);
	table_clear(&sources->identities);
	g_array_unref(sources->key_identities);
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
	struct cursor in = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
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

static GBytes *read_archived(const struct analysis *analysis, const struct identity *identity)
{
	g_autoptr(GError) error = NULL;
	GBytes *bytes = NULL;
	if (profile_blob(analysis->profile, identity->blob)->size <= LIMIT_SOURCE_SIZE)
		bytes = blob_read(analysis->profile, identity->blob, &error);
	if (!bytes)
		feedback_note(analysis->feedback, "cannot show the archived %s: %s",
			      profile_string(analysis->profile, identity->path),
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
	bool is_stale = false;
	bool is_vouched =
		options->vouches && options->vouches(object, raw_path, &is_stale, options->user);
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

static void describe_local(struct source_file *file, const char *found_at, const char *recorded)
{
	struct stat found = { 0 }, original;
	file->is_original = stat(found_at, &found) == 0 && stat(recorded, &original) == 0 &&
			    found.st_dev == original.st_dev && found.st_ino == original.st_ino;
	file->modified = found.st_mtim;
	file->inode_changed = found.st_ctim;
	g_free((char *)file->found_at);
	file->found_at = text_clean(found_at);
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
		describe_local(file, candidates->pdata[i], path);
		file->state = found->certain ? SOURCE_VERIFIED
			      : *md5	     ? SOURCE_MISMATCH
					     : SOURCE_UNVERIFIED;
		if (file->state != SOURCE_MISMATCH)
			return;
	}
}

static void find_text(const struct source_files *sources, struct found_file *found, uint32_t object,
		      const struct identity *identity)
{
	const struct profile *profile = sources->analysis->profile;
	const char *md5 = profile_string(profile, identity->md5);
	g_autoptr(GBytes) bytes =
		identity->blob ? read_archived(sources->analysis, identity) : NULL;
	if (bytes) {
		take_text(&found->file, bytes);
		found->certain = has_md5(bytes, md5);
		found->file.state = found->certain || !*md5 ? SOURCE_ARCHIVED : SOURCE_MISMATCH;
	}
	if (found->file.state != SOURCE_ARCHIVED)
		find_local(sources, found, object, profile_string(profile, identity->path), md5);
}

struct source_file *source_files_get(struct source_files *sources, uint32_t object, uint32_t path)
{
	if (!path)
		return NULL;
	struct identity identity = *identity_of(sources, object, path);
	uint32_t index = table_intern(&sources->identities, &identity) - 1;
	if (index < sources->files->len)
		return sources->files->pdata[index];

	struct found_file *found = g_new0(struct found_file, 1);
	found->file = (struct source_file){
		.index = index,
		.path = analysis_text(sources->analysis, path),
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
		find_text(sources, found, object, &identity);
	sources->held += found->file.characters->len + found->file.text->len * sizeof(uint32_t);
	g_ptr_array_add(sources->files, found);
	return &found->file;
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
