#include "archive/locate/object_finder.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "archive/model/blobs.h"
#include "base/error.h"
#include "base/text.h"

struct object_finder {
	const struct file_index *index;	  // or NULL
	const struct file_opener *opener; // NULL if this machine's paths are not to be used
	char *perf_cache;
	struct debuginfod *debuginfod;
	struct link_queue *queue; // or NULL
	struct feedback *feedback;
};

struct object_finder *object_finder_new(const struct file_index *index, bool use_local_files,
					struct feedback *feedback)
{
	struct object_finder *finder = g_new(struct object_finder, 1);
	*finder = (struct object_finder){
		.index = index,
		.opener = use_local_files ? &local_opener : NULL,
		.perf_cache = g_build_filename(g_get_home_dir(), ".debug", NULL),
		.feedback = feedback,
	};
	return finder;
}

void object_finder_free(struct object_finder *finder)
{
	if (!finder)
		return;
	g_free(finder->perf_cache);
	g_free(finder);
}

void object_finder_use_debuginfod(struct object_finder *finder, struct debuginfod *client)
{
	finder->debuginfod = client;
}

void object_finder_use_queue(struct object_finder *finder, struct link_queue *queue)
{
	finder->queue = queue;
}

struct found_binary *found_binary_open(const char *path, GError **error)
{
	int fd = file_opener_open(&local_opener, path);
	if (fd < 0)
		return fail_errno_null(error, "cannot open %s", path);
	g_autofree char *real = realpath(path, NULL);
	struct found_binary *binary = found_binary_new(fd, real ?: path, error);
	if (!binary)
		g_prefix_error(error, "%s: ", real ?: path);
	return binary;
}

struct contest {
	const struct object_query *query;
	struct found_binary *best;
	char *objection; // to the first file that had the right name
};

static void object_to(struct contest *contest, const char *name, const char *why)
{
	if (!contest->objection)
		contest->objection = g_strdup_printf("%s %s", name, why);
}

/** Returns how @identity is verified, or 0. @is_vouched says that the user's word is behind it. */
static enum verdict_kind judge(struct contest *contest, const struct elf_identity *identity,
			       const char *name, bool is_vouched)
{
	const struct object_query *query = contest->query;
	if (query->build_id && !build_id_equal(query->build_id, identity->build_id))
		object_to(contest, name, "has another build ID");
	else if (!(identity->contents & ELF_HAS_CODE))
		object_to(contest, name, "holds no code");
	else if (query->build_id)
		return VERDICT_BUILD_ID;
	else if (query->mtime && query->mtime == identity->mtime)
		return VERDICT_MTIME;
	else if (query->mtime)
		object_to(contest, name, "has another modification time");
	else if (is_vouched)
		return VERDICT_USER;
	else
		object_to(contest, name, "cannot be verified without a build ID");
	return 0;
}

static bool beats(const struct elf_identity *offer, const struct elf_identity *best)
{
	// A module has no segments.
	return elf_identity_richness(offer) > elf_identity_richness(best) &&
	       (!best->segments->len || elf_identity_same_layout(offer, best));
}

/** Takes @fd, which may be -1. */
static void enter(struct contest *contest, int fd, const char *name, bool is_vouched)
{
	if (fd < 0)
		return;
	g_autoptr(FoundBinary) binary = found_binary_new(fd, name, NULL);
	if (!binary) {
		object_to(contest, name, "is not a whole ELF file");
		return;
	}
	binary->verdict = judge(contest, binary->identity, name, is_vouched);
	if (binary->verdict &&
	    (!contest->best || beats(binary->identity, contest->best->identity))) {
		found_binary_free(contest->best);
		contest->best = g_steal_pointer(&binary);
	}
}

static void enter_indexed(struct contest *contest, const GPtrArray *files)
{
	g_autofree char *path = g_canonicalize_filename(contest->query->path, "/");
	for (unsigned i = 0; i < files->len; i++) {
		const struct indexed_file *file = files->pdata[i];
		bool is_vouched = file->is_place || g_str_equal(file->path, path);
		if (file->identity && judge(contest, file->identity, file->name, is_vouched))
			enter(contest, indexed_file_open(file, NULL), file->name, is_vouched);
	}
}

static bool is_decided(const struct contest *contest)
{
	return contest->best && contest->best->identity->contents & ELF_HAS_DWARF;
}

static void enter_local(const struct object_finder *finder, struct contest *contest)
{
	const struct object_query *query = contest->query;
	if (g_path_is_absolute(query->path))
		enter(contest, file_opener_open(finder->opener, query->path), query->path, false);
	const char *const by_id[][2] = {
		{ finder->perf_cache, "/elf" }, { finder->perf_cache, "/vdso" },
		{ finder->perf_cache, "" },	{ "/usr/lib", "" },
		{ SYSTEM_DEBUG_DIR, "" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(by_id) && !is_decided(contest); i++) {
		g_autofree char *path = build_id_path(by_id[i][0], query->build_id, by_id[i][1]);
		enter(contest, file_opener_open(finder->opener, path), path, false);
	}
}

struct found_binary *object_finder_find(struct object_finder *finder,
					const struct object_query *asked, GError **error)
{
	struct object_query query = { asked->path ?: "", asked->build_id, asked->mtime };
	if (query.build_id && !*query.build_id)
		query.build_id = NULL;
	struct contest contest = { &query };
	enter_indexed(&contest, file_index_by_id(finder->index, query.build_id));
	if (!contest.best)
		enter_indexed(&contest, file_index_by_name(finder->index, query.path));
	// Only an ID can show that a richer file is of the same build.
	if (query.build_id ? !is_decided(&contest) : !contest.best)
		enter_local(finder, &contest);
	if (!contest.best && !asked->is_offline)
		enter(&contest, debuginfod_open_binary(finder->debuginfod, query.build_id),
		      query.path, false);

	g_autofree char *objection = contest.objection;
	if (!contest.best)
		fail(error, ERROR_NOT_FOUND, "%s", objection ?: "it was not found");
	return contest.best;
}

// A blob of a file holds a descriptor until the profile is saved. Descriptors are given out lowest
// first, so a high one says that they are running short, and the bytes are then held instead.
static bool descriptors_are_short(int fd)
{
	struct rlimit limit;
	return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)fd > limit.rlim_cur / 2;
}

static bool link_file(struct link_queue *queue, struct profile *profile, uint32_t object,
		      enum link_role role, int fd, const char *name, GError **error)
{
	struct link link = { object, role };
	struct stat status;
	if (descriptors_are_short(fd) && !fstat(fd, &status) && (uint64_t)status.st_size <= GIB) {
		g_autoptr(GBytes) bytes = file_read_all(fd, GIB, error);
		link.blob = bytes ? blob_add_bytes(profile, bytes) : 0;
	} else if (queue) {
		link.name = profile_add_string(profile, name);
		return link_queue_add(queue, link, fd, error);
	} else {
		link.blob = blob_add_file(profile, fd, error);
	}
	if (!link.blob)
		return false;
	link.name = profile_add_string(profile, name);
	return profile_add_link(profile, &link);
}

bool object_link_file(struct profile *profile, uint32_t object, enum link_role role, int fd,
		      const char *name, GError **error)
{
	return link_file(NULL, profile, object, role, fd, name, error);
}

struct attachment {
	const struct object_finder *finder;
	struct profile *profile;
	uint32_t object;
};

static int fetch_debuginfo(const char *id, void *user)
{
	const struct object_finder *finder = ((const struct attachment *)user)->finder;
	g_autofree char *cached = build_id_path(finder->perf_cache, id, "/debug");
	int fd = file_opener_open(finder->opener, cached);
	return fd >= 0 ? fd : debuginfod_open_debuginfo(finder->debuginfod, id);
}

static bool attach_companion(enum link_role role, int fd, const char *name, void *user)
{
	const struct attachment *to = user;
	g_autoptr(GError) error = NULL;
	if (!link_file(to->finder->queue, to->profile, to->object, role, fd, name, &error))
		feedback_note(to->finder->feedback, "%s is not used: %s", name, error->message);
	return true;
}

static void attach_companions(struct attachment *to, int fd, const struct elf_identity *identity,
			      const char *path, const struct held_companions *held)
{
	struct companion_search search = {
		.opener = to->finder->opener,
		.index = to->finder->index,
		.feedback = to->finder->feedback,
		.held = held,
		.fetch = fetch_debuginfo,
		.found = attach_companion,
		.user = to,
	};
	companions_find(&search, fd, identity, path);
}

void object_finder_attach_companions(struct object_finder *finder, struct profile *profile,
				     uint32_t object, int fd, const struct elf_identity *identity,
				     const struct held_companions *held)
{
	attach_companions(&(struct attachment){ finder, profile, object }, fd, identity,
			  profile_string(profile, profile_object(profile, object)->path), held);
}

void object_finder_attach_debuginfo(struct object_finder *finder, struct profile *profile,
				    uint32_t object, const struct held_companions *held)
{
	const char *id = profile_string(profile, profile_object(profile, object)->build_id);
	if (*id)
		object_finder_attach_companions(finder, profile, object, -1,
						&(struct elf_identity){ .build_id = (char *)id },
						held);
}

bool object_finder_attach_binary(struct object_finder *finder, struct profile *profile,
				 uint32_t object, const struct found_binary *binary, GError **error)
{
	if (!link_file(finder->queue, profile, object, ROLE_BINARY, binary->fd, binary->name,
		       error))
		return false;
	elf_identity_describe(binary->identity, profile, object, binary->verdict);
	// A copy in a cache has no neighbours, but the place where it ran may still have them.
	const char *path = profile_string(profile, profile_object(profile, object)->path);
	bool is_renamed = !g_str_equal(text_base_name(path), text_base_name(binary->name));
	attach_companions(&(struct attachment){ finder, profile, object }, binary->fd,
			  binary->identity, is_renamed && *path == '/' ? path : binary->name, NULL);
	return true;
}

bool object_finder_attach(struct object_finder *finder, struct profile *profile, uint32_t object,
			  int64_t mtime)
{
	const struct object *row = profile_object(profile, object);
	struct object_query query = { profile_string(profile, row->path),
				      profile_string(profile, row->build_id), mtime };
	g_autoptr(GError) error = NULL;
	g_autoptr(FoundBinary) binary = object_finder_find(finder, &query, &error);
	if (binary && object_finder_attach_binary(finder, profile, object, binary, &error))
		return true;
	// The time is kept, so that enrich can verify the file later.
	profile_add_verdict(profile, &(struct verdict){ .mtime = mtime,
							.object = object,
							.kind = VERDICT_MISSING,
							.reason = profile_add_string(
								profile, error->message) });
	object_finder_attach_debuginfo(finder, profile, object, NULL);
	return false;
}
