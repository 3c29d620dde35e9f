#include "capture/record/worker/files/filer.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "archive/elf/fingerprint.h"
#include "archive/locate/companions.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/os/file.h"
#include "base/os/thread.h"
#include "capture/record/plan.h"
#include "capture/record/worker/files/kernel.h"
#include "capture/record/worker/files/source_collector.h"

#define STORE_NICENESS 5

/** Every job passes through the thread for binaries and then the one for the rest, in order. */
struct job {
	struct filer *filer;
	struct volume *volume;
	struct mapped_file *file; // with neither file nor profile, the job is to finish the volume
	struct held_view *view;
	struct profile *profile;
};

struct filer {
	const struct record_options *options;
	struct requests *requests;
	struct feedback *feedback;
	struct record_result *result;
	GThreadPool *binaries, *companions;
	struct piece_maker *pieces; // or NULL
	int niceness;
	atomic_uint nr_open_volumes;
	GError *error; // of the thread for companions

	const struct file_index *index;
	GMutex index_lock;
};

uint64_t volume_size(struct volume *volume)
{
	return container_writer_size(volume->writer) + volume->promised;
}

/** Copies @fd and links it to @object. A quarter of a limited archive is left for samples. */
static bool add_link(const struct job *job, struct profile *profile, struct link *link, int fd,
		     GError **error)
{
	struct volume *volume = job->volume;
	if (volume->piece)
		return (link->blob = piece_add_file(volume->piece, profile, fd, error));
	struct stat info;
	if (fstat(fd, &info))
		return fail_errno(error, "it cannot be examined");
	volume->promised += info.st_size;
	if (volume_size(volume) > options_archive_budget(job->filer->options) / 4 * 3)
		fail(error, ERROR_LIMIT, "it does not fit in --max-size");
	else
		link->blob = container_writer_add_file(volume->writer, profile, fd, error);
	volume->promised -= info.st_size;
	return link->blob;
}

/** A failure to write shows in every later call on the writer. */
static void write_rows(const struct job *job, struct profile *profile)
{
	g_autoptr(SegmentWriter) segment = segment_writer_new(job->volume->writer, profile);
	segment_writer_flush(segment, NULL);
}

static bool copy_binary(const struct job *job, struct profile *profile, uint32_t object,
			GError **error)
{
	static const char overwritten[] = "it was overwritten before it could be copied";
	const struct mapped_file *file = job->file;
	if (file->ticket < 0)
		return fail(error, ERROR_NOT_FOUND, "%s", file->reason);
	if (!mapped_file_is_intact(file))
		return fail(error, ERROR_INVALID, overwritten);
	bool has_code = file->kind == OBJECT_FILE || file->identity->contents & ELF_HAS_CODE;
	struct link link = { object, has_code ? ROLE_BINARY : ROLE_DEBUGINFO,
			     .name = profile_add_string(profile, file->path) };
	AUTO_CLOSE int fd = mapped_file_open(file);
	if (!add_link(job, profile, &link, fd, error))
		return false;
	if (!mapped_file_is_intact(file))
		return fail(error, ERROR_INVALID, overwritten);
	profile_add_link(profile, &link);
	elf_identity_describe(file->identity, profile, object, file->verdict);
	return true;
}

static void note_absence(const struct filer *filer, const char *name, const GError *cause)
{
	g_autofree char *kind =
		g_strconcat("files are not in the archive. Of each, ", cause->message, NULL);
	feedback_note_alike(filer->feedback, kind, "%s is not in the archive: %s", name,
			    cause->message);
}

static bool is_of_kernel(const struct mapped_file *file)
{
	return file->kind == OBJECT_KERNEL || file->kind == OBJECT_MODULE;
}

static void find_kernel_file(struct job *job)
{
	struct filer *filer = job->filer;
	struct mapped_file *wanted = job->file;
	g_mutex_lock(&filer->index_lock);
	job->file =
		kernel_find_file(wanted, filer->requests, filer->options->vmlinux, filer->index);
	g_mutex_unlock(&filer->index_lock);
	if (wanted->kind == OBJECT_KERNEL && filer->options->vmlinux && job->file->ticket < 0)
		feedback_note(filer->feedback,
			      "%s is left out: it is not the running kernel's build",
			      filer->options->vmlinux);
	mapped_file_unref(wanted);
}

static void store_binary(struct job *job)
{
	struct filer *filer = job->filer;
	if (is_of_kernel(job->file))
		find_kernel_file(job);
	else if (!filer->options->ids_only)
		mapped_file_note_contents(job->file);
	const struct mapped_file *file = job->file;
	g_autoptr(Profile) profile = profile_new();
	uint32_t object = mapped_file_add_object(file, profile);
	g_autoptr(GError) error = NULL;
	if (filer->options->ids_only && file->identity) {
		elf_identity_describe(file->identity, profile, object, VERDICT_OMITTED);
		AUTO_CLOSE int fd = mapped_file_open(file);
		if (file->kind == OBJECT_FILE && mapped_file_is_intact(file))
			fingerprint_add(profile, object, fd, file->identity);
	} else if (copy_binary(job, profile, object, &error)) {
		filer->result->nr_files++;
	} else if (!container_writer_failed(job->volume->writer)) {
		bool is_omitted = error->code == ERROR_LIMIT;
		object_mark_absent(profile, object, is_omitted ? VERDICT_OMITTED : VERDICT_MISSING,
				   error->message);
		if (!is_of_kernel(file) || is_omitted)
			note_absence(filer, file->path, error);
	}
	write_rows(job, profile);
}

static const struct file_opener *opener_for(struct filer *filer, const struct held_view *view,
					    const struct mapped_file *file)
{
	if (file->kind != OBJECT_FILE)
		return requests_system_opener(filer->requests);
	return view ? &view->opener : NULL;
}

static void find_companions(struct filer *filer, const struct mapped_file *file,
			    const struct held_view *view, companion_fn found, void *user)
{
	AUTO_CLOSE int fd = mapped_file_open(file);
	struct companion_search search = { .opener = opener_for(filer, view, file),
					   .index = filer->index,
					   .feedback = filer->feedback,
					   .found = found,
					   .user = user };
	if (filer->index)
		g_mutex_lock(&filer->index_lock);
	companions_find(&search, fd, file->identity, file->path);
	if (filer->index)
		g_mutex_unlock(&filer->index_lock);
}

static void offer_for_sources(const struct job *job, uint32_t object, enum link_role role, int fd,
			      const char *name)
{
	struct volume *volume = job->volume;
	if (!volume->sources)
		return;
	if (job->view && !g_hash_table_contains(volume->views, job->view))
		g_hash_table_add(volume->views, held_view_ref(job->view));
	source_collector_add_file(volume->sources, job->profile, object, role, fd, name,
				  opener_for(job->filer, job->view, job->file));
}

static bool store_companion(enum link_role role, int fd, const char *name, void *user)
{
	const struct job *job = user;
	struct filer *filer = job->filer;
	// Copying takes long, and the converter may need the index meanwhile.
	if (filer->index)
		g_mutex_unlock(&filer->index_lock);
	struct link link = { mapped_file_add_object(job->file, job->profile), role };
	link.name = profile_add_string(job->profile, name);
	g_autoptr(GError) error = NULL;
	if (add_link(job, job->profile, &link, fd, &error)) {
		profile_add_link(job->profile, &link);
		offer_for_sources(job, link.object, role, fd, name);
	} else if (!container_writer_failed(job->volume->writer)) {
		note_absence(filer, name, error);
	}
	if (filer->index)
		g_mutex_lock(&filer->index_lock);
	return !container_writer_failed(job->volume->writer);
}

static void store_companions(struct job *job)
{
	const struct mapped_file *file = job->file;
	if (job->filer->options->ids_only || !mapped_file_is_intact(file))
		return;
	job->profile = profile_new();
	AUTO_CLOSE int fd = mapped_file_open(file);
	offer_for_sources(job, mapped_file_add_object(file, job->profile), ROLE_BINARY, fd,
			  file->path);
	find_companions(job->filer, file, job->view, store_companion, job);
	if (profile_len(job->profile, TABLE_LINK) > 1)
		write_rows(job, job->profile);
}

static void end_archive(struct filer *filer, struct volume *volume, bool finished)
{
	filer->result->bytes += container_writer_size(volume->writer);
	container_writer_free(volume->writer);
	// An archive that is cut short must not push out a whole one.
	if (finished)
		requests_ask(filer->requests, &(struct request){ REQUEST_RETIRE_ARCHIVE }, NULL,
			     NULL);
}

static void finish_volume(struct filer *filer, struct volume *volume)
{
	g_autoptr(GError) error = NULL;
	if (volume->sources && !source_collector_write(volume->sources, volume->writer, &error) &&
	    !container_writer_failed(volume->writer))
		feedback_note(filer->feedback, "sources are not in the archive: %s",
			      error->message);
	source_collector_free(volume->sources);
	bool finished =
		container_writer_finish(volume->writer, filer->error ? NULL : &filer->error);
	filer->result->nr_archives++;
	if (volume->piece)
		piece_end(volume->piece, finished);
	else
		end_archive(filer, volume, finished);
	g_hash_table_unref(volume->queued);
	g_hash_table_unref(volume->views);
	g_free(volume);
	filer->nr_open_volumes--;
}

static void run_first_half(void *data, void *user)
{
	struct job *job = data;
	setpriority(PRIO_PROCESS, 0, job->filer->niceness); // of this thread alone
	if (job->file)
		store_binary(job);
	g_thread_pool_push(job->filer->companions, job, NULL);
}

static void run_second_half(void *data, void *user)
{
	g_autofree struct job *job = data;
	setpriority(PRIO_PROCESS, 0, job->filer->niceness);
	if (job->file)
		store_companions(job);
	else if (job->profile)
		source_collector_add_frames(job->volume->sources, job->profile);
	else
		finish_volume(job->filer, job->volume);
	g_clear_pointer(&job->file, mapped_file_unref);
	g_clear_pointer(&job->profile, profile_free);
	held_view_unref(job->view);
}

struct filer *filer_new(const struct record_options *options, struct requests *requests,
			const struct file_index *index, struct feedback *feedback,
			struct record_result *result, GError **error)
{
	struct filer *filer = g_new0(struct filer, 1);
	filer->options = options;
	filer->requests = requests;
	filer->index = index;
	filer->feedback = feedback;
	filer->result = result;
	filer->niceness = getpriority(PRIO_PROCESS, 0) + STORE_NICENESS;
	g_mutex_init(&filer->index_lock);
	if ((filer->binaries = thread_start_queue(run_first_half, error)) &&
	    (filer->companions = thread_start_queue(run_second_half, error)) &&
	    (!options->is_store ||
	     (filer->pieces = piece_maker_new(requests, options->output, error))))
		return filer;
	filer_free(filer, NULL);
	return NULL;
}

bool filer_free(struct filer *filer, GError **error)
{
	if (filer->binaries)
		g_thread_pool_free(filer->binaries, false, true);
	if (filer->companions)
		g_thread_pool_free(filer->companions, false, true);
	if (filer->pieces)
		filer->result->bytes = piece_maker_free(filer->pieces);
	feedback_sum_up(filer->feedback);
	g_mutex_clear(&filer->index_lock);
	GError *failure = filer->error;
	g_free(filer);
	if (failure)
		g_propagate_error(error, failure);
	return !failure;
}

static struct container_writer *begin_archive(struct filer *filer, GError **error)
{
	g_autofree struct reply *reply = NULL;
	int fd = requests_ask(filer->requests, &(struct request){ REQUEST_CREATE_ARCHIVE }, NULL,
			      &reply);
	if (fd < 0) {
		if (reply->error && *reply->text)
			fail(error, ERROR_SYSTEM, "%s", reply->text);
		else
			fail_errno(error, "cannot create the archive");
		return NULL;
	}
	const char *name = g_str_equal(reply->text, "-") ? "standard output" : reply->text;
	return container_writer_new(fd, name, error);
}

struct volume *filer_open_volume(struct filer *filer, int64_t start, GError **error)
{
	struct open_piece *piece = filer->pieces ? piece_begin(filer->pieces, start, error) : NULL;
	struct container_writer *writer = piece		  ? piece->writer
					  : filer->pieces ? NULL
							  : begin_archive(filer, error);
	if (!writer)
		return NULL;
	struct volume *volume = g_new0(struct volume, 1);
	volume->writer = writer;
	volume->piece = piece;
	volume->queued = string_map_new(NULL);
	volume->views = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)held_view_unref, NULL);
	if (filer->options->sources)
		volume->sources = source_collector_new(filer->feedback);
	filer->nr_open_volumes++;
	return volume;
}

static void queue(struct job job)
{
	g_thread_pool_push(job.filer->binaries, g_memdup2(&job, sizeof(job)), NULL);
}

static void tell_of_samples(struct filer *filer, struct volume *volume, enum request_kind kind)
{
	if (volume->has_told_of_samples || !container_writer_has_samples(volume->writer))
		return;
	volume->has_told_of_samples = true;
	requests_ask(filer->requests, &(struct request){ kind }, NULL, NULL);
}

void filer_publish_volume(struct filer *filer, struct volume *volume)
{
	if (volume->piece)
		piece_note_flush(volume->piece);
	else
		tell_of_samples(filer, volume, REQUEST_NAME_ARCHIVE);
}

void filer_close_volume(struct filer *filer, struct volume *volume)
{
	tell_of_samples(filer, volume, REQUEST_KEEP_ARCHIVE);
	queue((struct job){ filer, volume });
}

unsigned filer_nr_open_volumes(const struct filer *filer)
{
	return filer->nr_open_volumes;
}

void filer_add_file(struct filer *filer, struct volume *volume, struct mapped_file *file)
{
	// A file that was missing, or seen only through a guess, may be had on a second occasion.
	char *key =
		g_strdup_printf("%s %s %d %d %s", file->build_id ? file->build_id : "",
				file->instance ? file->instance : "", mapped_file_is_intact(file),
				file->view && file->view->is_guess, file->path);
	if (g_hash_table_add(volume->queued, key))
		queue((struct job){ filer, volume, mapped_file_ref(file),
				    held_view_ref(file->view) });
}

void filer_add_profile(struct filer *filer, struct volume *volume, struct profile *profile)
{
	if (volume->sources)
		queue((struct job){ filer, volume, .profile = profile });
	else
		profile_free(profile);
}

int filer_open_debuginfo(struct filer *filer, const struct mapped_file *file)
{
	int fd = -1;
	if (mapped_file_is_intact(file))
		find_companions(filer, file, file->view, companion_keep_debuginfo, &fd);
	return fd;
}
