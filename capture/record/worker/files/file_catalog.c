#include "capture/record/worker/files/file_catalog.h"

#include <errno.h>
#include <inttypes.h>

#include "base/hash.h"
#include "base/os/file.h"
#include "base/os/locker.h"
#include "base/text.h"
#include "capture/record/worker/files/verify.h"
#include "capture/target/clock.h"

#define DELETED " (deleted)"
#define MAX_FIRST_VERSIONS 20000

struct offer {
	struct notice notice;
	int ticket; // for a locker
};

struct file_catalog {
	struct requests *requests;
	GHashTable *files;	    // by key; those that are pinned
	GHashTable *offers;	    // a set
	GHashTable *first_versions; // by build ID and path
};

static unsigned hash_offer(const void *offer)
{
	return hash_int64(&((const struct offer *)offer)->notice.time);
}

static gboolean offers_equal(const void *a, const void *b)
{
	const struct notice *first = &((const struct offer *)a)->notice;
	const struct notice *second = &((const struct offer *)b)->notice;
	return first->time == second->time && first->pid == second->pid &&
	       first->start == second->start;
}

static void offer_free(struct offer *offer)
{
	locker_discard(&offer->ticket);
	g_free(offer);
}

struct file_catalog *file_catalog_new(struct requests *requests)
{
	struct file_catalog *catalog = g_new(struct file_catalog, 1);
	catalog->requests = requests;
	catalog->files = g_hash_table_new(hash_string, g_str_equal);
	catalog->first_versions = string_map_new(g_free);
	catalog->offers =
		g_hash_table_new_full(hash_offer, offers_equal, (GDestroyNotify)offer_free, NULL);
	return catalog;
}

void file_catalog_free(struct file_catalog *catalog)
{
	g_hash_table_unref(catalog->files);
	g_hash_table_unref(catalog->offers);
	g_hash_table_unref(catalog->first_versions);
	g_free(catalog);
}

void file_catalog_offer(struct file_catalog *catalog, const struct notice *notice, int fd)
{
	g_hash_table_add(catalog->offers, g_memdup2(&(struct offer){ *notice, locker_deposit(fd) },
						    sizeof(struct offer)));
}

static gboolean is_before(void *offer, void *value, void *time)
{
	return ((const struct offer *)offer)->notice.time < *(const int64_t *)time;
}

void file_catalog_expire_offers(struct file_catalog *catalog, int64_t time)
{
	g_hash_table_foreach_remove(catalog->offers, is_before, &time);
}

/** Prefers a view that was seen to one that was guessed, as it may open more. */
static void consider_view(struct file_catalog *catalog, struct mapped_file *file, uint32_t id,
			  bool is_guess)
{
	if (!id || (file->view && (is_guess || !file->view->is_guess)))
		return;
	held_view_unref(file->view);
	file->view = held_view_new(catalog->requests, id, is_guess);
}

/** Keeps the first reason for refusing a file, as it came by the best route. */
static bool try_candidate(struct mapped_file *file, const struct mapping *mapping, int fd)
{
	g_autoptr(GError) error = NULL;
	if (verify_mapped_file(file, mapping, fd, &error))
		return true;
	if (!file->reason)
		file->reason = g_strdup(error->message);
	return false;
}

static char *explain_absence(const struct mapping *mapping, int cause)
{
	if (cause == EMFILE)
		return g_strdup("the recorder had too few file descriptors; raise `ulimit -n`");
	if (cause == ENOENT || g_str_has_suffix(mapping->path, DELETED))
		return g_strdup(
			"it was deleted, and its process had gone or only root can reach it");
	return g_strdup_printf("it cannot be opened: %s", g_strerror(cause));
}

/** The supervisor saw the file far sooner after its mapping than we do. */
static bool was_rewritten(const struct offer *offer, const struct mapping *mapping)
{
	struct stat info;
	AUTO_CLOSE int loan = -1;
	return !mapping->build_id_size && !fstat(locker_borrow(offer->ticket, &loan), &info) &&
	       info.st_ino == mapping->inode &&
	       (info.st_size != offer->notice.file_size ||
		clock_nanoseconds(info.st_mtim) != offer->notice.file_mtime);
}

static void find_file(struct file_catalog *catalog, struct mapped_file *file,
		      const struct mapping *mapping, struct offer *offer)
{
	if (offer && was_rewritten(offer, mapping)) {
		file->reason = g_strdup("it was overwritten after it had been mapped");
		return;
	}
	int offered = offer ? locker_withdraw(&offer->ticket) : -1;
	if (offered >= 0 && try_candidate(file, mapping, offered))
		return;
	int cause = 0;
	for (enum route route = 0; route < NR_ROUTES; route++) {
		struct request request = { REQUEST_OPEN_MAPPED, .pid = mapping->pid, .route = route,
					   .start = mapping->start, .size = mapping->size };
		g_autofree struct reply *reply = NULL;
		int fd = requests_ask(catalog->requests, &request, file->path, &reply);
		if (fd < 0 && (route == ROUTE_TARGET_PATH || errno == EMFILE) && cause != EMFILE)
			cause = errno;
		if (fd >= 0 && try_candidate(file, mapping, fd)) {
			consider_view(catalog, file, reply->view, reply->view_is_guess);
			return;
		}
	}
	if (!file->reason)
		file->reason = explain_absence(mapping, cause);
}

/** Files with one path and one build ID may differ, so all but the first get an instance. */
static void tell_from_namesakes(struct file_catalog *catalog, struct mapped_file *file)
{
	g_autofree char *key = g_strconcat(file->build_id, " ", file->path, NULL);
	g_autofree char *version = file_version(&file->info);
	const char *first = g_hash_table_lookup(catalog->first_versions, key);
	if (!first && g_hash_table_size(catalog->first_versions) < MAX_FIRST_VERSIONS)
		g_hash_table_insert(catalog->first_versions, g_steal_pointer(&key),
				    g_steal_pointer(&version));
	else if (g_strcmp0(first, version))
		file->instance = g_steal_pointer(&version);
}

static struct mapped_file *make_file(struct file_catalog *catalog, const struct mapping *mapping,
				     const char *build_id, struct offer *offer)
{
	size_t length = strlen(mapping->path);
	if (g_str_has_suffix(mapping->path, DELETED))
		length -= strlen(DELETED);
	g_autofree char *path = g_strndup(mapping->path, length);
	struct mapped_file *file = mapped_file_new(mapping->kind, path, build_id);
	g_autoptr(GError) error = NULL;
	if (mapping->kind == OBJECT_FILE)
		find_file(catalog, file, mapping, offer);
	else if (mapping->kind == OBJECT_VDSO && !verify_vdso(file, mapping, &error))
		file->reason = g_strdup(error->message);
	if (mapping->kind == OBJECT_FILE && file->ticket >= 0 && file->build_id && !file->start)
		tell_from_namesakes(catalog, file);
	if (file->reason && !file->build_id && !file->instance)
		file->instance =
			g_strdup_printf("missing %x:%x %" PRIu64 " %" PRIu64, mapping->major,
					mapping->minor, mapping->inode, mapping->inode_generation);
	return file;
}

static char *make_key(const struct mapping *mapping, const char *build_id)
{
	if (mapping->kind == OBJECT_VDSO)
		return g_strdup(mapping->start > UINT32_MAX ? "vdso 64" : "vdso 32");
	if (build_id)
		return g_strconcat(build_id, " ", mapping->path, NULL);
	return g_strdup_printf("%x:%x %" PRIu64 " %" PRIu64 " %s", mapping->major, mapping->minor,
			       mapping->inode, mapping->inode_generation, mapping->path);
}

/** A file that is missing, or has been overwritten, is looked for afresh with each mapping. */
static bool still_serves(const struct mapped_file *file, const struct mapping *mapping)
{
	if (file->kind != OBJECT_FILE)
		return true;
	// Mappings come in any order, so this one may be from before the version that we have.
	return mapped_file_is_intact(file) && !lies_past_segments(mapping, file->identity) &&
	       (mapping->build_id_size ||
		clock_nanoseconds(file->info.st_ctim) <=
			clock_to_wall(CLOCK_MONOTONIC, (int64_t)mapping->time));
}

static bool offers_other_file(const struct offer *offer, const struct mapped_file *file)
{
	if (offer->ticket < 0 || file->ticket < 0 || offer->notice.file_inode == file->info.st_ino)
		return false;
	// One with another ID is only a successor, which was opened by its path.
	AUTO_CLOSE int loan = -1;
	g_autoptr(ElfIdentity) identity =
		elf_identity_read(locker_borrow(offer->ticket, &loan), NULL);
	return identity && build_id_equal(identity->build_id, file->build_id);
}

struct mapped_file *file_catalog_pin(struct file_catalog *catalog, const struct mapping *mapping)
{
	struct offer wanted = { .notice = { .time = (int64_t)mapping->time,
					    .pid = mapping->pid,
					    .start = mapping->start } };
	struct offer *offer = g_hash_table_lookup(catalog->offers, &wanted);
	g_autofree char *build_id =
		mapping->build_id_size ? text_hex(mapping->build_id, mapping->build_id_size) : NULL;
	g_autofree char *key = make_key(mapping, build_id);
	struct mapped_file *file = g_hash_table_lookup(catalog->files, key);
	if (file && build_id && offer && offers_other_file(offer, file)) {
		g_free(key);
		key = g_strdup_printf("%s %" PRIu64 " %s", build_id, offer->notice.file_inode,
				      mapping->path);
		file = g_hash_table_lookup(catalog->files, key);
	}
	if (!file || !still_serves(file, mapping)) {
		file = make_file(catalog, mapping, build_id, offer);
		file->key = g_steal_pointer(&key);
		if (!file->start) // the key is that of its holder
			g_hash_table_replace(catalog->files, file->key, file);
	}
	if (offer) {
		// Anyone can forge a build ID, so one file's names never get the rights of
		// another's user.
		const struct stat *info = file->start ? &file->holder : &file->info;
		if (offer->notice.file_device == info->st_dev &&
		    offer->notice.file_inode == info->st_ino)
			consider_view(catalog, file, offer->notice.view,
				      offer->notice.view_is_guess);
		g_hash_table_remove(catalog->offers, offer);
	}
	file->nr_pins++;
	return file;
}

void file_catalog_unpin(struct file_catalog *catalog, struct mapped_file *file)
{
	if (--file->nr_pins)
		return;
	if (g_hash_table_lookup(catalog->files, file->key) == file)
		g_hash_table_remove(catalog->files, file->key);
	mapped_file_unref(file);
}
