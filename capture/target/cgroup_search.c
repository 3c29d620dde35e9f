#include "capture/target/cgroup_search.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/cgroup_names.h"
#include "base/error.h"
#include "base/nearest.h"
#include "base/os/file.h"
#include "base/text.h"
#include "capture/target/clock.h"

#define SHORT_ID_LENGTH 12   // as `docker ps` gives it
#define WALK_INTERVAL SECOND // where the limits of inotify leave some cgroups unwatched
#define SYSTEM_MANAGER ""

struct cgroup_search {
	const char *root;
	char *unit, *container; // one of them: a glob, or the start of an ID
	char *owner;		// the unit's manager or the whole ID, once that is settled
	int notices;
	GHashTable *watched; // paths, by watch descriptor
	bool is_blind;	     // some are not
	bool has_missed;
	int64_t walked;
	GQueue found;	  // paths
	GPtrArray *names; // of all units, during the first walk; else NULL
};

/** If @path is the top of the target, returns what `owner` would have to be. Else NULL. */
static char *match(struct cgroup_search *search, const char *path)
{
	g_auto(Tenants) tenants = tenants_of_cgroup(path);
	const char *id = tenants.names[TENANT_CONTAINER];
	if (search->container)
		return tenants.is_container && g_str_has_prefix(id, search->container)
			       ? g_strdup(id)
			       : NULL;
	if (!tenants.own_unit)
		return NULL;
	if (search->names &&
	    !g_ptr_array_find_with_equal_func(search->names, tenants.own_unit, g_str_equal, NULL))
		g_ptr_array_add(search->names, g_strdup(tenants.own_unit));
	if (fnmatch(search->unit, tenants.own_unit, FNM_NOESCAPE))
		return NULL;
	return g_strdup(tenants.manager ?: SYSTEM_MANAGER);
}

/** The watch comes before the listing, so that no cgroup falls between them. */
static void visit(struct cgroup_search *search, const char *path, GPtrArray *below)
{
	g_autofree char *owner = match(search, path);
	if (owner && (!search->owner || g_str_equal(owner, search->owner))) {
		g_queue_push_tail(&search->found, g_strdup(path));
		return;
	}
	g_autofree char *folder = g_strconcat(search->root, path, NULL);
	int watch = inotify_add_watch(search->notices, folder, IN_CREATE | IN_DELETE | IN_ONLYDIR);
	if (watch >= 0)
		g_hash_table_insert(search->watched, GINT_TO_POINTER(watch), g_strdup(path));
	else
		search->is_blind |= errno != ENOENT;
	cgroup_add_children(below, folder, path);
}

static void walk(struct cgroup_search *search, const char *top)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(paths, g_strdup(top));
	for (unsigned i = 0; i < paths->len; i++)
		visit(search, paths->pdata[i], paths);
}

/** The kernel keeps the watch of a removed cgroup, and with it the cgroup's memory. */
static gboolean end_watch_if_removed(void *watch, void *path, void *user)
{
	const struct cgroup_search *search = user;
	g_autofree char *folder = g_strconcat(search->root, path, NULL);
	int present =
		inotify_add_watch(search->notices, folder, IN_CREATE | IN_DELETE | IN_ONLYDIR);
	if (present == GPOINTER_TO_INT(watch))
		return false;
	inotify_rm_watch(search->notices, GPOINTER_TO_INT(watch));
	return true;
}

static void forget(struct cgroup_search *search, const char *path)
{
	search->has_missed |=
		g_queue_find_custom(&search->found, path, (GCompareFunc)strcmp) != NULL;
	GHashTableIter all;
	g_hash_table_iter_init(&all, search->watched);
	for (void *watch, *other; g_hash_table_iter_next(&all, &watch, &other);)
		if (g_str_equal(path, other) && end_watch_if_removed(watch, other, search))
			g_hash_table_iter_remove(&all);
}

static void take_notice(struct cgroup_search *search, const struct inotify_event *notice)
{
	const char *parent = g_hash_table_lookup(search->watched, GINT_TO_POINTER(notice->wd));
	if (notice->mask & IN_Q_OVERFLOW) {
		search->is_blind = true;
		search->walked = 0;
	} else if (notice->mask & IN_IGNORED) {
		g_hash_table_remove(search->watched, GINT_TO_POINTER(notice->wd));
	} else if (parent && notice->mask & IN_ISDIR) {
		g_autofree char *path = g_strconcat(parent, "/", notice->name, NULL);
		if (notice->mask & IN_CREATE)
			walk(search, path);
		else
			forget(search, path);
	}
}

void cgroup_search_update(struct cgroup_search *search, int64_t now)
{
	_Alignas(struct inotify_event) char bytes[4096];
	for (ssize_t size; (size = read(search->notices, bytes, sizeof(bytes))) > 0;)
		for (const char *at = bytes; at < bytes + size;) {
			const struct inotify_event *notice = (const void *)at;
			take_notice(search, notice);
			at += sizeof(*notice) + notice->len;
		}
	if (!search->is_blind || now - search->walked < WALK_INTERVAL)
		return;
	search->is_blind = false;
	search->walked = now;
	g_hash_table_foreach_remove(search->watched, end_watch_if_removed, search);
	walk(search, "");
}

int cgroup_search_next(struct cgroup_search *search)
{
	while (search->found.length) {
		g_autofree char *path = g_queue_pop_head(&search->found);
		g_autofree char *owner = match(search, path);
		search->owner = search->owner ?: g_strdup(owner);
		g_autofree char *folder = g_strconcat(search->root, path, NULL);
		int fd = g_str_equal(owner, search->owner)
				 ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
				 : -1;
		if (fd >= 0)
			return fd;
	}
	return -1;
}

bool cgroup_search_has_missed(struct cgroup_search *search)
{
	bool has_missed = search->has_missed;
	search->has_missed = false;
	return has_missed;
}

int cgroup_search_descriptor(const struct cgroup_search *search)
{
	return search->notices;
}

/** As with systemctl, a name means the system's unit if there is one. */
static bool settle_owner(struct cgroup_search *search, GError **error)
{
	g_autoptr(GPtrArray) owners = g_ptr_array_new_with_free_func(g_free);
	for (const GList *link = search->found.head; link; link = link->next) {
		g_autofree char *owner = match(search, link->data);
		if (!search->owner && g_str_equal(owner, SYSTEM_MANAGER))
			search->owner = g_strdup(owner);
		if (!g_ptr_array_find_with_equal_func(owners, owner, g_str_equal, NULL))
			g_ptr_array_add(owners, g_steal_pointer(&owner));
	}
	if (search->owner || owners->len < 2)
		return true;
	const char *first = owners->pdata[0], *second = owners->pdata[1];
	if (search->container)
		return fail(error, ERROR_USAGE,
			    "%u containers have an ID that begins with %s, such as %s and %s; give "
			    "more of it",
			    owners->len, search->container, first, second);
	return fail(error, ERROR_USAGE,
		    "%u users run %s; choose one, as with --unit %s/%s or --unit %s/%s",
		    owners->len, search->unit, first, search->unit, second, search->unit);
}

static bool parse_unit(struct cgroup_search *search, const char *typed, GError **error)
{
	const char *slash = g_str_has_prefix(typed, "user@") ? strchr(typed, '/') : NULL;
	const char *name = slash ? slash + 1 : typed;
	if (!*name || strchr(name, '/'))
		return fail(error, ERROR_USAGE,
			    "'%s' is not the name of a unit, such as nginx or nginx.service; "
			    "--cgroup takes a path",
			    typed);
	if (g_str_has_suffix(name, ".timer") || g_str_has_suffix(name, ".target") ||
	    g_str_has_suffix(name, ".path"))
		return fail(error, ERROR_USAGE,
			    "%s has no processes; give the service that it starts", name);
	g_autofree char *manager = slash ? g_strndup(typed, slash - typed) : NULL;
	search->owner = manager ? unit_name_complete(manager) : NULL;
	search->unit = unit_name_complete(name);
	return true;
}

static bool parse_container(struct cgroup_search *search, const char *typed, GError **error)
{
	const char *scheme = strstr(typed, "://"); // as kubectl gives it
	search->container = g_strstrip(g_ascii_strdown(scheme ? scheme + 3 : typed, -1));
	size_t length = strlen(search->container);
	if (length && length <= CONTAINER_ID_LENGTH && text_is_hex(search->container))
		return true;
	return fail(
		error, ERROR_USAGE,
		"'%s' is not a container's ID, or the start of one. For a name, `docker inspect "
		"-f {{.Id}} NAME` gives it",
		typed);
}

static bool explain_absence(const struct cgroup_search *search, struct feedback *feedback,
			    GError **error)
{
	if (search->container && strlen(search->container) < SHORT_ID_LENGTH)
		return fail(error, ERROR_NOT_FOUND,
			    "no running container has an ID that begins with %s. To wait for one, "
			    "give at least %d digits",
			    search->container, SHORT_ID_LENGTH);
	if (search->container) {
		feedback_note(feedback, "container %s is not running; waiting for it",
			      search->container);
		return true;
	}
	if (g_str_has_suffix(search->root, "/perf_event"))
		return fail(error, ERROR_UNSUPPORTED,
			    "perf events have an old cgroup hierarchy of their own here, in which "
			    "%s has no cgroup; use --comm",
			    search->unit);
	g_autofree char *hint = nearest_hint(search->unit, search->names);
	feedback_note(feedback, "%s is not running%s; waiting for it", search->unit, hint);
	return true;
}

static bool begin(struct cgroup_search *search, const struct target_options *target,
		  struct feedback *feedback, GError **error)
{
	if (!(target->unit ? parse_unit(search, target->unit, error)
			   : parse_container(search, target->container, error)))
		return false;
	if (!search->root)
		return fail(error, ERROR_UNSUPPORTED,
			    "no cgroups are mounted at /sys/fs/cgroup; use --comm");
	G_GNUC_UNUSED g_autoptr(GPtrArray) names = search->names =
		g_ptr_array_new_with_free_func(g_free);
	walk(search, "");
	if (search->is_blind)
		feedback_note(feedback,
			      "not every cgroup can be watched, so a start may be noticed "
			      "a second late; see the sysctls of fs.inotify");
	bool has_begun = search->found.length ? settle_owner(search, error)
					      : explain_absence(search, feedback, error);
	search->names = NULL;
	return has_begun;
}

struct cgroup_search *cgroup_search_new(const struct target_options *target,
					struct feedback *feedback, GError **error)
{
	struct cgroup_search *search = g_new(struct cgroup_search, 1);
	*search = (struct cgroup_search){
		.root = cgroup_find_root(),
		.notices = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
		.watched = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	if (!begin(search, target, feedback, error))
		g_clear_pointer(&search, cgroup_search_free);
	return search;
}

void cgroup_search_free(struct cgroup_search *search)
{
	fd_clear(&search->notices);
	g_hash_table_unref(search->watched);
	g_queue_clear_full(&search->found, g_free);
	g_free(search->unit);
	g_free(search->container);
	g_free(search->owner);
	g_free(search);
}
