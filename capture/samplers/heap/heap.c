#include "capture/samplers/heap/heap.h"

#include "base/error.h"
#include "capture/kernel/features.h"
#include "capture/samplers/heap/decoder.h"
#include "capture/samplers/heap/preloader.h"
#include "capture/samplers/heap/probes.h"
#include "capture/target/clock.h"

#define LIMIT_LOSSES (UINT64_C(1) << 32) // that are believed in one round

struct heap_sampler {
	const struct record_options *options;
	struct feedback *feedback;
	struct heap_control *control;
	struct preloader preloader; // for a command
	struct probes probes;	    // otherwise

	// In the worker.
	struct heap_decoder decoder;
	bool has_lost_releases, is_ending;
};

static void set_control(struct heap_sampler *heap, struct heap_control *control)
{
	const struct record_options *options = heap->options;
	const char *seed = g_getenv("OPAR_HEAP_SEED");
	heap->control = control;
	control->period = options->heap_period;
	control->seed = seed ? g_ascii_strtoull(seed, NULL, 10)
			     : (uint64_t)g_random_int() << 32 | g_random_int();
	control->stack_limit = options->call_graph == CALL_GRAPH_NONE
				       ? 0
				       : options->stack_size ?: LIMIT_HEAP_STACK;
}

struct heap_sampler *heap_sampler_new(const struct record_options *options,
				      struct feedback *feedback, GError **error)
{
	const struct target_options *target = &options->target;
	if ((!target->command && !target->nr_pids) || target->cpus) {
		fail(error, ERROR_USAGE, "--heap needs a command or -p, on all CPUs");
		return NULL;
	}
	struct heap_sampler *heap = g_new(struct heap_sampler, 1);
	*heap = (struct heap_sampler){ options, feedback, .preloader.library = -1 };
	if (!target->command)
		return heap;
	if (!preloader_open(&heap->preloader, target->command[0], feedback, error)) {
		heap_sampler_free(heap);
		return NULL;
	}
	set_control(heap, &heap->preloader.mailbox->control);
	return heap;
}

void heap_sampler_free(struct heap_sampler *heap)
{
	if (!heap)
		return;
	heap_sampler_stop(heap);
	preloader_clear(&heap->preloader);
	probes_clear(&heap->probes);
	heap_decoder_clear(&heap->decoder);
	g_free(heap);
}

bool heap_sampler_launch(struct heap_sampler *heap, struct launch *launch, bool output_to_stderr,
			 GError **error)
{
	g_autofree char *before = g_strdup(g_getenv("LD_PRELOAD"));
	g_setenv("LD_PRELOAD", heap->preloader.variable, true);
	bool is_held = launch_hold(launch, heap->options->target.command, output_to_stderr, error);
	if (before)
		g_setenv("LD_PRELOAD", before, true);
	else
		g_unsetenv("LD_PRELOAD");
	return is_held;
}

bool heap_sampler_attach(struct heap_sampler *heap, const GArray *processes, struct plan *plan,
			 GError **error)
{
	if (!probes_open(&heap->probes, processes, heap->feedback, error))
		return false;
	set_control(heap, heap->probes.control);
	plan_remark(plan, "heap-live has only what was allocated after recording began, and the "
			  "probes on the allocator took CPU time of their own");
	feedback_note(
		heap->feedback,
		"--heap has put uprobes on the allocator: until recording ends, each allocation "
		"and its free cost the target 3 to 10 microseconds more, so 100,000 a second "
		"can take a whole CPU");
	return true;
}

void heap_sampler_stop(struct heap_sampler *heap)
{
	if (heap->control)
		__atomic_store_n(&heap->control->is_on, false, __ATOMIC_RELAXED);
}

void heap_sampler_detach(struct heap_sampler *heap)
{
	probes_let_go(&heap->probes);
}

void heap_sampler_start(struct heap_sampler *heap, const struct plan *plan,
			struct converter *converter)
{
	heap_decoder_init(&heap->decoder, converter, kernel_features()->system.machine,
			  heap->options->heap_period);
	const GArray *probed = heap->probes.processes;
	for (unsigned i = 0; probed && i < probed->len; i++) {
		struct heap_record hello = { clock_now(), .pid = g_array_index(probed, pid_t, i),
					     .kind = HEAP_RECORD_HELLO };
		heap_decoder_add(&heap->decoder, &hello, sizeof(hello));
	}
	heap->control->is_traced = g_str_equal(plan->sampler, "timer");
	__atomic_store_n(&heap->control->is_on, true, __ATOMIC_RELAXED);
}

static bool take_probed(void *user, const void *record, size_t size)
{
	struct heap_sampler *heap = user;
	return heap_decoder_add(&heap->decoder, record, size) || heap->is_ending;
}

static uint64_t take_count(uint64_t *count)
{
	uint64_t taken = __atomic_exchange_n(count, 0, __ATOMIC_RELAXED);
	return MIN(taken, LIMIT_LOSSES);
}

static void add_caveats(const struct heap_sampler *heap, struct profile *profile, uint32_t source)
{
	static const char nothing[] =
		"no allocation was sampled: the target allocated little (try --heap=4K), or has an "
		"allocator that does not call malloc";
	if (heap->decoder.has_thinned)
		profile_remark_on(profile, source,
				  "at times allocations came too fast, so fewer were sampled; "
				  "their weights allow for that");
	if (heap->has_lost_releases)
		profile_remark_on(profile, source,
				  "some frees were lost, so heap-live is too high; give --heap a "
				  "larger size");
	if (heap->preloader.mailbox && heap->preloader.mailbox->may_be_passed_by)
		profile_remark_on(
			profile, source,
			"an allocator's symbols could not be changed, so any calls of "
			"mallocx or tc_malloc and their kin, or from plug-ins opened with "
			"RTLD_DEEPBIND, may be missing, frees too; -p sees them");
	if (heap->is_ending && !heap->decoder.nr_samples) {
		profile_remark_on(profile, source, nothing);
		feedback_note(heap->feedback, "%s", nothing);
	}
}

uint64_t heap_sampler_collect(struct heap_sampler *heap, int64_t end, struct profile *profile,
			      uint32_t source)
{
	struct heap_decoder *decoder = &heap->decoder;
	heap->is_ending = end;
	decoder->until = end ? (uint64_t)end : UINT64_MAX;
	if (heap->preloader.mailbox)
		heap_decoder_empty(decoder, heap->preloader.mailbox, clock_now(), heap->is_ending);
	else
		probes_collect(&heap->probes, take_probed, heap);
	uint64_t lost_releases = take_count(&heap->control->nr_lost_releases);
	uint64_t lost = lost_releases + take_count(&heap->control->nr_lost_samples) +
			take_count(&decoder->nr_invalid);
	heap->has_lost_releases |= lost_releases;
	add_caveats(heap, profile, source);
	return lost;
}
