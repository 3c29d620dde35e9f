#include "capture/record/worker/worker.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "capture/convert/heap.h"
#include "capture/kernel/features.h"
#include "capture/record/privileges.h"
#include "capture/record/worker/journal.h"
#include "capture/record/worker/waiting.h"
#include "capture/target/clock.h"

#define OFFER_LIFE SECOND

struct worker {
	const struct worker_setup *setup;
	const struct plan *plan;
	struct answers answers;
	struct journal journal;
	int64_t time; // up to which records are complete
};

struct lent_block {
	int channel;
	uint32_t number;
};

static void give_back_block(void *data)
{
	g_autofree struct lent_block *block = data;
	channel_send(block->channel, &block->number, sizeof(block->number), -1);
}

static void create_converter(struct worker *worker)
{
	struct provider provider = answers_provider(&worker->answers);
	provider.list_waits = worker->plan->has_whole_waits ? waiting_list : NULL;
	const struct record_options *options = worker->plan->options;
	struct heap_options heap = { options->heap_period, options->call_graph == CALL_GRAPH_NONE,
				     options->target.command, worker->setup->feedback,
				     options->is_store };
	struct converter *converter = converter_new(&(struct converter_options){
		.architecture = kernel_features()->system.machine,
		.nr_events = worker->plan->events->len,
		.nr_wait_events = worker->plan->nr_wait_events,
		.wait_cpus = options->target.cpus ? worker->setup->sampler->cpus : NULL,
		.start_time = worker->time,
		.sees_whole_machine =
			worker->plan->options->target.all && kernel_features()->has_safe_ksymbols,
		.heap = worker->setup->heap ? &heap : NULL,
		.provider = provider,
		.stack_tops = &worker->setup->common->stack_tops });
	worker->answers.converter = converter;
	worker->answers.kernel = (struct kernel_watch){ converter, worker->answers.requests };
}

static bool samples_kernel(const struct plan *plan)
{
	for (unsigned i = 0; i < plan->events->len; i++)
		if (!(plan_event(plan, i)->flags & SERIES_NO_KERNEL))
			return true;
	return false;
}

/** The tracker runs already, so what changes after a process is read is not missed. */
static void adopt_target(struct worker *worker)
{
	struct answers *answers = &worker->answers;
	const GArray *processes = worker->setup->sampler->processes;
	for (unsigned i = 0; i < processes->len; i++)
		answers_adopt_process(answers, g_array_index(processes, pid_t, i));

	// Reading kallsyms takes longer than the blocks last at a high rate, so it is done first.
	if (samples_kernel(worker->plan))
		kernel_watch_refresh(&worker->answers.kernel);
}

static bool start_sampling(struct worker *worker, GError **error)
{
	struct answers *answers = &worker->answers;
	const GArray *processes = worker->setup->sampler->processes;
	journal_start(&worker->journal, clock_now());
	if (worker->setup->heap)
		heap_sampler_start(worker->setup->heap, worker->plan, answers->converter);
	g_autofree struct reply *reply = NULL;
	requests_ask(answers->requests, &(struct request){ REQUEST_START }, NULL, &reply);
	if (reply->error)
		return fail(error, ERROR_SYSTEM, "%s", reply->text);
	if (!worker->plan->options->off_cpu)
		return true;
	quotas_watch(answers->quotas, getpid()); // a command begins in our cgroup
	for (unsigned i = 0; i < processes->len; i++) {
		quotas_watch(answers->quotas, g_array_index(processes, pid_t, i));
		if (!worker->plan->has_whole_waits)
			answers_adopt_waits(answers, g_array_index(processes, pid_t, i));
	}
	return true;
}

static void collect_heap(struct worker *worker, const struct notice *notice)
{
	struct journal *journal = &worker->journal;
	if (!worker->setup->heap)
		return;
	uint64_t lost = heap_sampler_collect(worker->setup->heap,
					     notice->kind == NOTICE_END ? notice->time : 0,
					     journal->profile, journal->source);
	journal_note_losses(
		journal,
		&(struct notice){ .time = notice->time, .nr_dropped = MIN(lost, UINT32_MAX) },
		worker->time);
}

static bool advance(struct worker *worker, int64_t time, GError **error)
{
	worker->time = time;
	kernel_watch_advance(&worker->answers.kernel, worker->time);
	quotas_refresh(worker->answers.quotas);
	converter_advance(worker->answers.converter, worker->time);
	file_catalog_expire_offers(worker->answers.catalog, worker->time - OFFER_LIFE);
	worker->journal.rotation_asked = worker->setup->common->rotation_asked;
	return journal_advance(&worker->journal, worker->time, error);
}

static bool pass_deadlines(struct worker *worker, int64_t time, GError **error)
{
	while (journal_deadline(&worker->journal) < time)
		if (!advance(worker, journal_deadline(&worker->journal), error))
			return false;
	return true;
}

static bool take_records(struct worker *worker, const struct notice *notice, GError **error)
{
	struct converter *converter = worker->answers.converter;
	if (notice->block != NO_BLOCK) {
		struct lent_block *block = g_new(struct lent_block, 1);
		*block = (struct lent_block){ worker->setup->notices, notice->block };
		struct sampler *sampler = worker->setup->sampler;
		g_autoptr(GBytes) records = g_bytes_new_with_free_func(
			worker->setup->common->blocks + (size_t)notice->block * sampler->block_size,
			notice->size, give_back_block, block);
		sampler->type->unpack(sampler, records, converter);
	}
	journal_note_losses(&worker->journal, notice, worker->time);
	collect_heap(worker, notice);
	return notice->time <= worker->time || (pass_deadlines(worker, notice->time, error) &&
						advance(worker, notice->time, error));
}

static bool follow_notices(struct worker *worker, GError **error)
{
	struct answers *answers = &worker->answers;
	struct notice notice;
	int fd;
	while (channel_receive(worker->setup->notices, &notice, sizeof(notice), &fd)) {
		switch (notice.kind) {
		case NOTICE_RECORDS:
			if (!take_records(worker, &notice, error))
				return false;
			worker->setup->common->outcome.is_full = worker->journal.is_full;
			if (worker->journal.is_full)
				return true;
			break;
		case NOTICE_FILE:
			file_catalog_offer(answers->catalog, &notice, fd);
			break;
		case NOTICE_ADOPT:
			answers_adopt_process(answers, notice.pid);
			if (worker->plan->options->off_cpu)
				quotas_watch(answers->quotas, notice.pid);
			break;
		case NOTICE_END:
			collect_heap(worker, &notice);
			if (!pass_deadlines(worker, notice.time, error))
				return false;
			kernel_watch_advance(&worker->answers.kernel, notice.time);
			converter_finish(answers->converter, notice.time);
			journal_note_losses(&worker->journal, &notice, worker->time);
			worker->time = notice.time;
			return true;
		}
	}
	// The supervisor was killed, and an archive that looked whole would hide that.
	_exit(EXIT_FAILURE);
}

static bool convert(struct worker *worker, GError **error)
{
	worker->time = clock_now();
	create_converter(worker);
	adopt_target(worker);
	// What has been done so far is no part of any thread's wall time.
	worker->time = clock_now();
	converter_move_start(worker->answers.converter, worker->time);
	bool converted =
		journal_open(&worker->journal, worker->plan, &worker->answers, worker->time, error);
	if (converted) {
		converted = start_sampling(worker, error) && follow_notices(worker, error);
		const struct converter_counts *counts = converter_counts(worker->answers.converter);
		worker->setup->common->outcome.result.nr_samples = counts->samples;
		worker->setup->common->outcome.result.nr_lost =
			counts->lost + worker->journal.nr_dropped;
		journal_close(&worker->journal, worker->time);
	}
	kernel_watch_clear(&worker->answers.kernel);
	converter_free(worker->answers.converter);
	return converted;
}

static bool work(const struct worker_setup *setup, struct requests *requests, GError **error)
{
	const struct plan *plan = setup->sampler->plan;
	const struct record_options *options = plan->options;
	// The user named these places, and they may be closed to others. Only names are read here.
	g_autoptr(GArray) listing = file_listing_new(options->debug_dirs, setup->feedback, error);
	if (!listing || !privileges_drop(error))
		return false;
	const char *scratch = g_getenv("TMPDIR");
	if (scratch && access(scratch, W_OK | X_OK)) // it may be root's own
		g_unsetenv("TMPDIR");
	prctl(PR_SET_PDEATHSIG, SIGKILL); // which a change of user clears
	if (getppid() != setup->supervisor)
		_exit(EXIT_FAILURE);

	g_autoptr(FileIndex) index = NULL;
	if (options->debug_dirs &&
	    !(index = file_index_of(listing, requests_system_opener(requests), false,
				    setup->feedback, error)))
		return false;
	struct worker worker = { setup, plan,
				 .answers = { requests, setup->feedback, setup->common } };
	worker.answers.filer = filer_new(options, requests, index, setup->feedback,
					 &setup->common->outcome.result, error);
	if (!worker.answers.filer)
		return false;
	worker.answers.catalog = file_catalog_new(requests);
	worker.answers.quotas = quotas_new();
	worker.answers.scripts = scripts_new(options, requests, setup->feedback);
	bool converted = convert(&worker, error);
	bool stored = filer_free(worker.answers.filer, converted ? error : NULL);
	quotas_free(worker.answers.quotas);
	file_catalog_free(worker.answers.catalog);
	scripts_free(worker.answers.scripts);
	return converted && stored;
}

void worker_run(const struct worker_setup *setup)
{
	prctl(PR_SET_NAME, "opar-worker");
	struct requests *requests = requests_new(setup->requests);
	GError *error = NULL;
	if (!work(setup, requests, &error)) {
		g_strlcpy(setup->common->outcome.error, error->message,
			  sizeof(setup->common->outcome.error));
		g_error_free(error);
	}
	requests_free(requests);
	setup->common->outcome.is_set = true;
	_exit(EXIT_SUCCESS);
}
