// Finds the sessions in a folder or tarball, and reads each in the way that its kind needs.
#include "formats/in/oprofile/session.h"

#include <string.h>

#include "archive/container/reader.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/in/common/importer.h"
#include "formats/in/oprofile/legacy.h"

#define LIMIT_SEARCHED_FOLDERS 20000

/** Whether @name is that of one run of operf: NNNN.opar. */
static bool is_run(const char *name)
{
	size_t digits = strspn(name, "0123456789");
	return digits >= 4 && strcmp(name + digits, ".opar") == 0;
}

static bool is_sample_root(const char *name)
{
	return strcmp(name, "{root}/") == 0 || strcmp(name, "{kern}/") == 0;
}

static bool holds(const GPtrArray *names, bool (*test)(const char *))
{
	for (unsigned i = 0; i < names->len; i++)
		if (test(names->pdata[i]))
			return true;
	return false;
}

/** Adds the folders at or below @top that hold samples, going no deeper than @depth. */
static void search(const struct tree *tree, const char *top, unsigned depth, GPtrArray *sessions)
{
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(folders, tree_join("", top));
	for (unsigned i = 0, level_end = 1; i < MIN(folders->len, LIMIT_SEARCHED_FOLDERS); i++) {
		if (i == level_end) {
			depth--;
			level_end = folders->len;
		}
		g_autoptr(GPtrArray) names = tree_list(tree, folders->pdata[i]);
		if (holds(names, is_sample_root) || holds(names, is_run)) {
			g_ptr_array_add(sessions, g_strdup(folders->pdata[i]));
			continue;
		}
		for (unsigned j = 0; depth && j < names->len; j++)
			if (g_str_has_suffix(names->pdata[j], "/") &&
			    *(char *)names->pdata[j] != '.')
				g_ptr_array_add(folders,
						tree_join(folders->pdata[i], names->pdata[j]));
	}
}

/** The usual places come first, so that a large folder around them is not walked. */
static GPtrArray *find_sessions(const struct tree *tree, const char *session_dir)
{
	g_autofree char *given = tree_join(session_dir ?: "", "samples");
	const char *const usual[] = { given, SESSION_ARCHIVED_SAMPLES, "oprofile_data/samples" };
	GPtrArray *sessions = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < G_N_ELEMENTS(usual) && !sessions->len; i++)
		search(tree, usual[i], 1, sessions);
	if (!sessions->len)
		search(tree, "", UINT_MAX, sessions);
	return sessions;
}

static char *join_names(const GPtrArray *sessions, bool whole)
{
	GString *text = g_string_new(NULL);
	for (unsigned i = 0; i < sessions->len; i++)
		g_string_append_printf(text, "%s%s", i ? ", " : "",
				       whole ? (char *)sessions->pdata[i]
					     : text_base_name(sessions->pdata[i]));
	return g_string_free(text, false);
}

/** Returns the one of @sessions that is called @name; NULL stands for the default. */
static const char *choose(const GPtrArray *sessions, const char *name, const char *place,
			  GError **error)
{
	g_autoptr(GPtrArray) namesakes = g_ptr_array_new();
	for (unsigned i = 0; i < sessions->len; i++)
		if (strcmp(text_base_name(sessions->pdata[i]), name ?: "current") == 0)
			g_ptr_array_add(namesakes, sessions->pdata[i]);
	if (namesakes->len == 1)
		return namesakes->pdata[0];
	// A session may be named by its own folder, or be packed alone. Yet an empty `current` must
	// not pass the run before it off as the latest.
	if (!name && sessions->len == 1 &&
	    strcmp(text_base_name(sessions->pdata[0]), "previous") != 0)
		return sessions->pdata[0];

	g_autofree char *known = join_names(namesakes->len ? namesakes : sessions, namesakes->len);
	if (namesakes->len)
		fail(error, ERROR_INVALID, "%s holds several sessions (%s); name the folder of one",
		     place, known);
	else if (sessions->len)
		fail(error, ERROR_NOT_FOUND, "%s has no samples in the session '%s'; it holds: %s",
		     place, name ?: "current", known);
	else
		fail(error, ERROR_NOT_FOUND,
		     "%s holds no samples; record some with operf, or name another place with "
		     "--session-dir or archive:",
		     place);
	return NULL;
}

static bool read_run(const struct legacy *session, const char *file, GError **error)
{
	g_autofree char *path = tree_join(session->folder, file);
	g_autofree char *name = tree_name(session->tree, path);
	g_autoptr(Input) input = tree_open_input(session->tree, path, error);
	if (!input || !container_load(session->profile, input, NULL, session->feedback, error))
		return false;
	if (session->options->files)
		g_array_append_vals(session->options->files,
				    &(struct session_file){ g_steal_pointer(&name) }, 1);
	return true;
}

static bool read_session(struct legacy *session, GError **error)
{
	g_autoptr(GPtrArray) names = tree_list(session->tree, session->folder);
	bool any = holds(names, is_sample_root);
	if (any && !legacy_read(session, error))
		return false;
	for (unsigned i = 0; i < names->len; i++) {
		g_autoptr(GError) fault = NULL;
		if (!is_run(names->pdata[i]))
			continue;
		if (read_run(session, names->pdata[i], &fault)) {
			any = true;
			continue;
		}
		feedback_note(session->feedback, "the run %s is skipped: %s",
			      (char *)names->pdata[i], fault->message);
		session->profile->incomplete = true;
	}
	return any || fail(error, ERROR_INVALID, "none of the session's runs can be read");
}

static struct tree *open_root(const char *path, struct feedback *feedback, GError **error)
{
	g_autoptr(Input) input = input_open(path, error);
	return input ? tree_new(input, feedback, error) : NULL;
}

bool session_load(struct profile *profile, const struct input *input,
		  const struct session_options *options, struct feedback *feedback, GError **error)
{
	g_autoptr(Tree) tree = tree_new(input, feedback, error);
	if (!tree)
		return false;
	g_autoptr(Tree) root = options->root ? open_root(options->root, feedback, error) : NULL;
	if (options->root && !root)
		return false;
	g_autoptr(FileIndex) index =
		file_index_new(options->import.debug_dirs, false, feedback, error);
	if (!index)
		return false;

	profile->incomplete |= tree_is_cut(tree);
	g_autoptr(GPtrArray) sessions = find_sessions(tree, options->session_dir);
	const char *folder = choose(sessions, options->name, input->name, error);
	if (!folder)
		return false;
	bool self_contained =
		options->is_archive || root || strstr(folder, SESSION_ARCHIVED_SAMPLES);
	// Users keep their own samples on another disk, behind a link.
	if (!options->is_archive && !strstr(folder, SESSION_ARCHIVED_SAMPLES))
		tree_admit(tree, folder);
	struct legacy session = {
		.profile = profile,
		.options = options,
		.feedback = feedback,
		.tree = tree,
		.folder = folder,
		.root = root,
		.index = index,
		.use_local_files = !self_contained && !options->import.no_local_files,
	};
	return read_session(&session, error);
}

static void file_clear(void *file)
{
	g_free(((struct session_file *)file)->name);
}

GArray *session_files_new(void)
{
	GArray *files = g_array_new(false, false, sizeof(struct session_file));
	g_array_set_clear_func(files, file_clear);
	return files;
}

static bool recognize(const struct input *input)
{
	if (!input->is_folder && !tree_is_tarball(input))
		return false;
	g_autoptr(GError) error = NULL;
	g_autoptr(Tree) tree = tree_new(input, NULL, &error);
	if (!tree)
		return error->code == ERROR_LIMIT; // so that reading it names the limit
	g_autoptr(GPtrArray) sessions = find_sessions(tree, NULL);
	return sessions->len;
}

static bool read_oprofile(struct importer *importer, GError **error)
{
	struct session_options options = { .import = *importer->options };
	return session_load(importer->profile, importer->input, &options, importer->feedback,
			    error);
}

const struct import_format import_oprofile = {
	.name = "oprofile",
	.summary = "OProfile session or oparchive: a folder, or a tarball of one",
	.has_own_file_rules = true,
	.recognize = recognize,
	.read = read_oprofile,
};
