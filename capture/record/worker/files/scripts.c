#include "capture/record/worker/files/scripts.h"

#include <sys/stat.h>

#include "archive/locate/file_opener.h"
#include "archive/model/blobs.h"
#include "base/hash.h"
#include "base/os/file.h"
#include "base/text.h"
#include "capture/record/worker/files/class_path.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

#define MAX_FORKS 16
#define MAX_REMEMBERED 65536
#define START_TIME_STEP (SECOND / 100) // to which the kernel rounds it down
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_TEXT_MD5 "00000000000000000000000000000000"

enum finding {
	FOUND_CURRENT = 1 << 0,
	FOUND_CHANGED = 1 << 1,
};

struct scripts {
	const struct record_options *options;
	struct requests *requests;
	struct feedback *feedback;
	int64_t began;	       // since 1970
	GHashTable *findings;  // by path, in all processes
	GHashTable *arguments; // of GBytes, by the pid of a JVM
};

struct scripts *scripts_new(const struct record_options *options, struct requests *requests,
			    struct feedback *feedback)
{
	struct scripts *scripts = g_new(struct scripts, 1);
	*scripts = (struct scripts){ options,
				     requests,
				     feedback,
				     clock_read(CLOCK_REALTIME),
				     string_map_new(NULL),
				     g_hash_table_new_full(NULL, NULL, NULL,
							   (GDestroyNotify)g_bytes_unref) };
	return scripts;
}

void scripts_free(struct scripts *scripts)
{
	g_hash_table_unref(scripts->findings);
	g_hash_table_unref(scripts->arguments);
	g_free(scripts);
}

void scripts_forget_process(struct scripts *scripts, pid_t pid)
{
	g_hash_table_remove(scripts->arguments, GINT_TO_POINTER(pid));
}

static GBytes *arguments_of(struct scripts *scripts, pid_t pid)
{
	GBytes *arguments = g_hash_table_lookup(scripts->arguments, GINT_TO_POINTER(pid));
	struct request request = { REQUEST_OPEN_ARGUMENTS, pid };
	if (!arguments && (arguments = requests_read(scripts->requests, &request, NULL)))
		g_hash_table_insert(scripts->arguments, GINT_TO_POINTER(pid), arguments);
	return arguments;
}

/** A date before which @pid loaded nothing, or 0. A fork has what its parents loaded. */
static int64_t earliest_load(const struct scripts *scripts, pid_t pid)
{
	struct task_stat stat;
	for (unsigned i = 0; i < MAX_FORKS && task_read_stat(pid, &stat); i++, pid = stat.parent)
		if (!stat.is_fork)
			return clock_to_wall(CLOCK_BOOTTIME, stat.start_time) + START_TIME_STEP;
	return scripts->options->target.command ? scripts->began : 0;
}

/** A template gives its name to code whose lines are not its own. */
static bool is_python_file(const char *path)
{
	return !strchr(text_base_name(path), '.') || g_str_has_suffix(path, ".py") ||
	       g_str_has_suffix(path, ".pyw") || g_str_has_suffix(path, ".wsgi");
}

static bool is_older(int fd, int64_t date)
{
	// `mv` and `cp -p` keep the time of modification, but not this one.
	struct stat status;
	return fstat(fd, &status) == 0 && clock_nanoseconds(status.st_ctim) < date;
}

/** Returns @bytes, or else the same without a byte order mark, if they have @md5. */
static GBytes *with_md5(GBytes *bytes, const char *md5)
{
	size_t size, mark = strlen(BYTE_ORDER_MARK);
	const void *data = g_bytes_get_data(bytes, &size);
	g_autofree char *actual = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, bytes);
	if (g_str_equal(actual, md5))
		return g_bytes_ref(bytes);
	if (size < mark || memcmp(data, BYTE_ORDER_MARK, mark) != 0)
		return NULL;
	g_autoptr(GBytes) rest = g_bytes_new_from_bytes(bytes, mark, size - mark);
	g_autofree char *of_rest = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, rest);
	return g_str_equal(of_rest, md5) ? g_steal_pointer(&rest) : NULL;
}

/** Returns the text that runs, or NULL and the @reason. */
static GBytes *read_script(const struct scripts *scripts, const struct provider *provider,
			   const struct script_use *use, const char *path, const char **reason)
{
	AUTO_CLOSE int fd = provider->open_source(provider->user, use->pid, path);
	g_autoptr(GBytes) bytes = fd < 0 ? NULL : file_read_all(fd, LIMIT_SOURCE_SIZE, NULL);
	*reason = "it cannot be read";
	if (!bytes)
		return NULL;
	*reason = "it is not the text that its process loaded";
	if (use->md5)
		return with_md5(bytes, use->md5);
	*reason = "it may have changed since its process loaded it; if it has not, add it with "
		  "`opar enrich --source-dir`";
	return is_older(fd, earliest_load(scripts, use->pid)) ? g_steal_pointer(&bytes) : NULL;
}

static void add_checksum(struct profile *profile, const struct script_use *use, const char *md5)
{
	profile_add_checksum(profile, &(struct checksum){ use->object, use->file,
							  profile_add_string(profile, md5) });
}

/** Returns what was known of @path before. */
static unsigned add_finding(struct scripts *scripts, const char *path, enum finding finding)
{
	if (g_hash_table_size(scripts->findings) == MAX_REMEMBERED)
		g_hash_table_remove_all(scripts->findings);
	unsigned before = GPOINTER_TO_UINT(g_hash_table_lookup(scripts->findings, path));
	g_hash_table_insert(scripts->findings, g_strdup(path), GUINT_TO_POINTER(before | finding));
	return before;
}

static void add_text(struct profile *profile, const struct script_use *use, GBytes *bytes)
{
	profile_add_link(profile, &(struct link){ use->object, ROLE_SOURCE,
						  blob_add_bytes(profile, bytes), use->file });
}

static void add_java_source(struct scripts *scripts, const struct provider *provider,
			    const struct script_use *use, const char *path, struct profile *profile)
{
	if (g_regex_match_simple("^(javax?|jdk|sun|com/sun)/", path, G_REGEX_RAW, 0))
		return;
	GBytes *arguments = arguments_of(scripts, use->pid);
	AUTO_CLOSE int fd = arguments ? class_path_open_source(provider, use->pid, arguments, path,
							       earliest_load(scripts, use->pid))
				      : -1;
	g_autoptr(GBytes) bytes = fd < 0 ? NULL : file_read_all(fd, LIMIT_SOURCE_SIZE, NULL);
	if (bytes) {
		// Two JVMs may have different texts under one name, which readers then see.
		g_autofree char *md5 = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, bytes);
		add_checksum(profile, use, md5);
		add_text(profile, use, bytes);
	} else if (!add_finding(scripts, "", FOUND_CHANGED)) {
		feedback_note(
			scripts->feedback,
			"some of Java's sources, such as %s, are not stored: they are not near "
			"their classes, or are newer; add them with `opar enrich --source-dir`",
			path);
	}
}

void scripts_add(struct scripts *scripts, const struct provider *provider,
		 const struct script_use *use, struct profile *profile)
{
	g_autofree char *path = g_strdup(profile_string(profile, use->file));
	bool must_store = scripts->options->sources;
	if (use->md5)
		add_checksum(profile, use, use->md5);
	if (must_store && use->language == LANGUAGE_JAVA)
		add_java_source(scripts, provider, use, path, profile);
	bool is_python = use->language == LANGUAGE_PYTHON && is_python_file(path);
	if (*path != '/' || !(is_python || (use->md5 && must_store)))
		return;

	const char *reason;
	g_autoptr(GBytes) bytes = read_script(scripts, provider, use, path, &reason);
	enum finding finding = bytes ? FOUND_CURRENT : FOUND_CHANGED;
	unsigned before = add_finding(scripts, path, finding);
	if (!bytes && must_store && !(before & FOUND_CHANGED))
		feedback_note(scripts->feedback, "%s is not stored: %s", path, reason);
	if (bytes && must_store)
		add_text(profile, use, bytes);
	if (is_python && bytes) {
		g_autofree char *md5 = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, bytes);
		add_checksum(profile, use, md5);
	}
	// Readers trust no text for a file that has two checksums.
	if (is_python && (before | finding) == (FOUND_CURRENT | FOUND_CHANGED))
		add_checksum(profile, use, NO_TEXT_MD5);
}
