// Finds the binaries of an OProfile session. Only a modification time ties one to its samples, and
// copying often loses that. So a file that the user named is used whatever its time, and one that
// came with the session if the times were lost; a file that merely has the same path here must have
// the time.
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "archive/elf/section.h"
#include "archive/locate/object_finder.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "base/text.h"
#include "formats/in/oprofile/legacy.h"

int binaries_open_copy(const struct legacy *session, const char *path, char **name)
{
	// The top of an oparchive is some folder above its session.
	const struct tree *tree = session->root ?: session->tree;
	g_autofree char *top = g_strdup(session->root ? "" : session->folder);
	for (;;) {
		char *slash = strrchr(top, '/');
		*(slash ?: top) = '\0';
		g_autofree char *below = tree_join(top, path);
		int fd = tree_open(tree, below);
		if (fd >= 0 && name)
			*name = tree_name(tree, below);
		if (fd >= 0 || !slash)
			return fd;
	}
}

static int open_companion(const char *path, void *session)
{
	int fd = binaries_open_copy(session, path, NULL);
	if (fd < 0 && ((const struct legacy *)session)->use_local_files)
		return file_opener_open(&local_opener, path);
	return fd;
}

/** Takes @fd and @name. Returns NULL if there is no file, or with a reason if it is not ELF. */
static struct found_binary *identify(int fd, char *name, char **reason)
{
	g_autoptr(FoundBinary) binary = g_new(struct found_binary, 1);
	g_autoptr(GError) error = NULL;
	*binary = (struct found_binary){ fd, name, fd < 0 ? NULL : elf_identity_read(fd, &error) };
	if (error && !*reason)
		*reason = g_strdup_printf("%s: %s", name, error->message);
	return binary->identity ? g_steal_pointer(&binary) : NULL;
}

/** A time of 0 is none: some systems give it to all their files. */
static bool has_mtime(const struct found_binary *binary, uint64_t mtime)
{
	return mtime && (uint64_t)binary->identity->mtime == mtime;
}

static struct found_binary *find_local(struct legacy *session, const char *path, uint64_t mtime,
				       char **reason)
{
	// The kernel records real paths. By its aliases, a stranger could try many times on one
	// file.
	if (!path_is_real(path))
		return NULL;
	g_autoptr(FoundBinary) binary =
		identify(file_opener_open(&local_opener, path), g_strdup(path), reason);
	if (!binary || has_mtime(binary, mtime))
		return g_steal_pointer(&binary);
	g_free(*reason);
	*reason = g_strdup(
		mtime ? "the file here has changed: its modification time does not match the "
			"samples"
		      : "the samples give no modification time to check the file here against");
	if (mtime)
		legacy_remark(session,
			      "%s has changed since it was profiled (its modification time "
			      "differs), so it is not used; "
			      "if it is the same build, name it with --image-path or --debug-dir",
			      path);
	return NULL;
}

/** The kernel spells a module's hyphens as underscores, so its file may have either. */
static void add_namesakes(const struct file_index *index, const char *path, GPtrArray *files)
{
	const char *base = text_base_name(path);
	g_autofree char *name = g_strdup(base);
	g_ptr_array_extend(files, (GPtrArray *)file_index_by_name(index, name), NULL, NULL);
	if (g_str_has_suffix(name, ".ko") && strcmp(g_strdelimit(name, "_", '-'), base) != 0)
		g_ptr_array_extend(files, (GPtrArray *)file_index_by_name(index, name), NULL, NULL);
}

static struct found_binary *find_named(struct legacy *session, const char *path, uint64_t mtime,
				       char **reason)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new();
	add_namesakes(session->index, path, files);
	const struct indexed_file *best = NULL;
	int best_score = -1;
	bool ambiguous = false;
	for (unsigned i = 0; i < files->len; i++) {
		const struct indexed_file *file = files->pdata[i];
		if (!file->identity)
			continue;
		int score = 4 * ((uint64_t)file->mtime == mtime) +
			    2 * g_str_has_suffix(file->path, path) +
			    !!(file->identity->contents & ELF_HAS_CODE);
		if (score == best_score)
			ambiguous |=
				!build_id_equal(file->identity->build_id, best->identity->build_id);
		if (score > best_score) {
			best = file;
			best_score = score;
			ambiguous = false;
		}
	}
	if (ambiguous)
		legacy_remark(session,
			      "several different files could be %s, such as %s, so none is used",
			      path, best->name);
	if (!best || ambiguous)
		return NULL;
	return identify(indexed_file_open(best, NULL), g_strdup(best->name), reason);
}

/** Whether some archived binary has its samples' time, so that no copying can have lost them. */
static bool keeps_times(struct legacy *session)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, session->mtimes);
	for (void *path, *mtime; !session->times && g_hash_table_iter_next(&each, &path, &mtime);) {
		AUTO_CLOSE int fd = binaries_open_copy(session, path, NULL);
		struct stat status;
		if (fd >= 0 && !fstat(fd, &status) &&
		    (uint64_t)status.st_mtime == *(uint64_t *)mtime)
			session->times = TIMES_KEPT;
	}
	session->times = session->times ?: TIMES_LOST;
	return session->times == TIMES_KEPT;
}

/** Sets *@is_assumed for a file that neither its time nor the user speaks for. */
static struct found_binary *find(struct legacy *session, const struct object *object,
				 uint64_t mtime, char **reason, bool *is_assumed)
{
	const char *path = profile_string(session->profile, object->path);
	bool is_module = object->kind == OBJECT_MODULE && !g_str_has_suffix(path, ".ko");
	g_autofree char *file = g_strconcat(path, is_module ? ".ko" : "", NULL);
	char *name = NULL;
	int fd = binaries_open_copy(session, file, &name);
	g_autoptr(FoundBinary) copy = identify(fd, name, reason);
	if (copy && has_mtime(copy, mtime))
		return g_steal_pointer(&copy);

	g_autoptr(FoundBinary) named = find_named(session, file, mtime, reason);
	bool in_doubt = copy && mtime && !session->root;
	if (named && (!copy || in_doubt || has_mtime(named, mtime)))
		return g_steal_pointer(&named);
	if (in_doubt && keeps_times(session)) {
		legacy_remark(
			session,
			"%s is not the build that was profiled (its modification time differs), so "
			"it is not used; if it is, name it with --image-path or --debug-dir",
			copy->name);
		g_free(*reason);
		*reason = g_strdup("the archived copy is of another build");
		g_clear_pointer(&copy, found_binary_free);
	}
	*is_assumed = copy && in_doubt;
	if (copy || !session->use_local_files)
		return g_steal_pointer(&copy);
	return find_local(session, file, mtime, reason);
}

/** Lets reports show a vmlinux's addresses, where other kernels have only offsets. */
static void add_kernel_segment(struct profile *profile, uint32_t object, int fd)
{
	g_autoptr(Elf) elf = elf_open(fd);
	GElf_Shdr text;
	if (elf && gelf_getshdr(elf_section_find(elf, ".text", NULL), &text))
		profile_add_load_segment(
			profile, &(struct load_segment){ 0, text.sh_size, text.sh_addr, object });
}

struct attachment {
	struct legacy *session;
	uint32_t object;
};

static bool link_file(enum link_role role, int fd, const char *name, void *user)
{
	const struct attachment *to = user;
	g_autoptr(GError) error = NULL;
	bool linked = object_link_file(to->session->profile, to->object, role, fd, name, &error);
	if (!linked)
		feedback_note(to->session->feedback, "%s is not used: %s", name, error->message);
	return linked;
}

bool binaries_attach(struct legacy *session, uint32_t object, uint64_t mtime)
{
	struct profile *profile = session->profile;
	const char *path = profile_string(profile, profile_object(profile, object)->path);
	g_autofree char *reason = NULL;
	bool is_assumed = false;
	g_autoptr(FoundBinary) binary =
		find(session, profile_object(profile, object), mtime, &reason, &is_assumed);
	if (!binary) {
		object_mark_absent(profile, object, VERDICT_MISSING,
				   reason ?: "it could not be found");
		return false;
	}

	bool verified = has_mtime(binary, mtime);
	if (mtime && !verified)
		legacy_remark(session,
			      "the modification time of %s does not match that of its samples; "
			      "if the binary has changed, its names are wrong",
			      binary->name);
	elf_identity_describe(binary->identity, profile, object,
			      verified ? VERDICT_MTIME : VERDICT_USER);
	if (is_assumed)
		profile_add_verdict(
			profile,
			&(struct verdict){
				.mtime = binary->identity->mtime,
				.object = object,
				.kind = VERDICT_USER,
				.reason = profile_add_string(
					profile, "the archive has lost its modification times"),
				.machine = binary->identity->machine });
	if (profile_object(profile, object)->kind == OBJECT_KERNEL)
		add_kernel_segment(profile, object, binary->fd);
	if (session->options->depth == DEPTH_IMAGES)
		return true;

	struct attachment attachment = { session, object };
	struct companion_search search = {
		.opener = &(struct file_opener){ open_companion, session },
		.index = session->index,
		.feedback = session->feedback,
		.found = link_file,
		.user = &attachment,
	};
	if (!link_file(ROLE_BINARY, binary->fd, binary->name, &attachment))
		return false;
	companions_find(&search, binary->fd, binary->identity, path);
	return true;
}
