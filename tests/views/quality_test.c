// The audit's verdicts and the flaws by weight, on profiles whose truth is known.
#include <math.h>

#include "analyze/analysis.h"
#include "analyze/quality/quality.h"

#define MS 1000000LL
#define TIMED (AUDIT_HAS_CPU_TIME | AUDIT_HAS_KERNEL_TIME | AUDIT_HAS_FOLLOWED)
#define CLOCK (TIMED | AUDIT_IS_CLOCK | AUDIT_IS_PER_TASK)

static const struct analysis_options everything = { .symbolize.no_cache = true };

static uint32_t add_series(struct profile *profile, const char *host, const char *name,
			   uint32_t flags)
{
	struct series series = {
		.frequency = 1000, .shape = SHAPE_STACKS, .flags = flags, .nr_values = 1
	};
	series.source = profile_add_source(
		profile, &(struct source){ .host = profile_add_string(profile, host) });
	series.name = profile_add_string(profile, name);
	series.values[0].unit = profile_add_string(profile, "nanoseconds");
	return profile_add_series(profile, &series);
}

static uint32_t push_function(struct profile *profile, uint32_t parent)
{
	struct location location = { profile_add_function(
		profile, &(struct function){ profile_add_string(profile, "f") }) };
	struct frame frame = { .kind = FRAME_NAMED,
			       .location = profile_add_location(profile, &location) };
	return profile_push_frame(profile, parent, profile_add_frame(profile, &frame));
}

static uint32_t mark(struct profile *profile, enum frame_kind kind)
{
	return profile_push_frame(profile, 0,
				  profile_add_frame(profile, &(struct frame){ .kind = kind }));
}

static void add_samples(struct profile *profile, struct sample sample, int count, int64_t each)
{
	sample.stack = sample.stack ?: push_function(profile, 0);
	sample.count = 1;
	sample.values = &each;
	for (int i = 0; i < count; i++)
		profile_add_sample(profile, &sample);
}

/** A recording of a clock with a sample for each millisecond. */
static uint32_t add_run(struct profile *profile, const char *host, uint32_t flags, int nr_samples,
			struct audit audit)
{
	audit.series = add_series(profile, host, "clock", flags);
	audit.running = audit.running ?: audit.followed;
	add_samples(profile, (struct sample){ audit.series }, nr_samples, MS);
	if (audit.has)
		profile_add_audit(profile, &audit);
	return audit.series;
}

static struct audit used(int64_t milliseconds)
{
	return (struct audit){ .cpu_time = milliseconds * MS,
			       .followed = milliseconds * MS,
			       .has = CLOCK };
}

static struct event_audit expect_with(struct profile *profile,
				      const struct analysis_options *options, const char *headline)
{
	g_autoptr(Analysis) analysis = analysis_new(profile, options, NULL, NULL);
	g_assert_cmpstr(quality_headline(analysis, 0), ==, headline);
	return quality_of(analysis, 0)->audit;
}

static struct event_audit expect(uint32_t flags, int nr_samples, struct audit audit,
				 const char *headline)
{
	g_autoptr(Profile) profile = profile_new();
	add_run(profile, "a", flags, nr_samples, audit);
	return expect_with(profile, &everything, headline);
}

static void test_noise_is_no_alarm(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 300; round++) {
		// The noisiest sampling there is: each moment has its own small chance.
		int milliseconds = 1 << g_rand_int_range(random, 0, 11), nr_samples = 0;
		for (int i = 0; i < milliseconds * 20; i++)
			nr_samples += g_rand_int_range(random, 0, 20) == 0;
		struct audit machine = used(milliseconds);
		machine.has = TIMED | AUDIT_IS_CLOCK | AUDIT_IS_OF_MACHINE;
		g_autoptr(Profile) profile = profile_new();
		add_run(profile, "a", 0, nr_samples, machine);
		g_autoptr(Analysis) analysis = analysis_new(profile, &everything, NULL, NULL);
		g_assert_cmpint(quality_verdict(analysis), ==, AUDIT_AGREES);
		// A target's own clock is periodic.
		expect(0, milliseconds * g_rand_int_range(random, 97, 103) / 100,
		       used(milliseconds), "complete");
	}
}

static void test_a_tenth_is_never_noise(void)
{
	expect(0, 930, used(1000), "INCOMPLETE");
	expect(0, 270, used(300), "INCOMPLETE");
	expect(0, 89, used(100), "possibly incomplete");
	expect(SERIES_NO_KERNEL, 0, used(70), "INCOMPLETE");
	struct audit machine = used(500);
	machine.has |= AUDIT_IS_OF_MACHINE;
	expect(0, 445, machine, "possibly incomplete");
}

/** Of 400 samples in one thread's half second, which has no count to be audited against. */
static double lost_percent(uint32_t flags, struct gap gap)
{
	g_autoptr(Profile) profile = profile_new();
	add_run(profile, "a", flags, 400, (struct audit){ 0 });
	uint32_t process = profile_add_process(profile, &(struct process){ .source = 1, .pid = 1 });
	profile_add_thread(profile, &(struct thread){ .process = process, .tid = 1 });
	profile_add_span(profile, &(struct span){ 0, 500 * MS, 1 });
	gap.source = 1;
	gap.cause = GAP_LOST;
	profile_add_gap(profile, &gap);
	g_autoptr(Analysis) analysis = analysis_new(profile, &everything, NULL, NULL);
	return round(quality_lost_percent(quality_of(analysis, 0)));
}

static void test_no_more_is_lost_than_there_was_time_for(void)
{
	g_assert_cmpfloat(lost_percent(0, (struct gap){ .start = MS, .amount = 18000 }), ==, 20);
	g_assert_cmpfloat(lost_percent(0, (struct gap){ .start = 500 * MS, .amount = 400 }), ==,
			  50);
	struct gap brief = { .start = MS, .duration = 50 * MS, .amount = 18000 };
	g_assert_cmpfloat(lost_percent(SERIES_INTERVAL, brief), ==, 10);
}

static void test_a_shortfall_is_measured_and_explained(void)
{
	struct event_audit brief = expect(0, 90, used(1250), "INCOMPLETE");
	g_assert_cmpint(brief.cpu_time.unaccounted, ==, 1160 * MS);
	g_assert_cmpuint(brief.causes, ==, CAUSE_BRIEF_TASKS);

	struct audit escaped = used(600);
	escaped.followed = 300 * MS;
	g_assert_cmpuint(expect(0, 300, escaped, "INCOMPLETE").causes, ==, CAUSE_SET_UID);
	escaped.has |= AUDIT_KEPT_TASKS;
	g_assert_cmpuint(expect(0, 300, escaped, "INCOMPLETE").causes, ==, CAUSE_SWITCHES);
	expect(0, 9000, used(10000), "INCOMPLETE");
	g_assert_cmpint(expect(0, 600, used(300), "OVERSTATED").cpu_time.unaccounted, ==,
			-300 * MS);
	expect(0, 300, (struct audit){ 0 }, "not audited");
}

static void test_gaps_are_causes_and_are_weighed(void)
{
	for (enum gap_cause cause = GAP_LOST; cause <= GAP_DROPPED; cause++) {
		g_autoptr(Profile) profile = profile_new();
		add_run(profile, "a", 0, 750, used(1000));
		// Most of these records were no samples, or more time would be missing.
		profile_add_gap(profile,
				&(struct gap){ .amount = 9000, .source = 1, .cause = cause });
		g_autoptr(Analysis) analysis = analysis_new(profile, &everything, NULL, NULL);
		const struct event_quality *quality = quality_of(analysis, 0);
		bool is_loss = cause != GAP_THROTTLED;
		g_assert_cmpuint(quality->audit.causes, ==, is_loss ? CAUSE_LOST : CAUSE_THROTTLED);
		g_assert_cmpfloat_with_epsilon(quality_lost_percent(quality), is_loss ? 25 : 0,
					       0.01);
	}
}

static void test_what_the_kernel_cannot_count_is_allowed_for(void)
{
	struct audit stolen = used(1000), unwaited = used(100), halved = used(1000);
	stolen.stolen = 400 * MS;
	stolen.followed = 1400 * MS;
	expect(0, 1000, stolen, "complete");
	expect(0, 1400, stolen, "complete");
	unwaited.followed = 1000 * MS;
	expect(0, 1000, unwaited, "complete");
	expect(0, 100, unwaited, "INCOMPLETE");

	halved.kernel_time = 500 * MS;
	struct event_audit user =
		expect(SERIES_NO_KERNEL, 420, halved, "complete for user code only");
	g_assert_cmpint(user.other_mode, ==, 500 * MS);
	expect(SERIES_NO_USER, 560, halved, "complete for kernel code only");
	expect(SERIES_NO_KERNEL, 100, halved, "INCOMPLETE");
	halved.has &= ~AUDIT_HAS_KERNEL_TIME;
	expect(SERIES_NO_KERNEL, 500, halved, "not audited");
}

static void test_the_idle_task_uses_no_cpu_time(void)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t series = add_run(profile, "a", 0, 300, used(300));
	uint32_t idle = profile_add_thread(profile, &(struct thread){ .named_since = 1, .tid = 0 });
	add_samples(profile, (struct sample){ series, .thread = idle }, 1700, MS);
	expect_with(profile, &everything, "complete");
}

static void test_another_event_is_checked_by_its_count_and_its_time(void)
{
	struct audit cycles = used(1000);
	cycles.has = TIMED | AUDIT_HAS_COUNT | AUDIT_IS_PER_TASK;
	cycles.count = 500 * MS;
	expect(0, 500, cycles, "complete");
	g_assert_cmpint(expect(0, 100, cycles, "INCOMPLETE").count.unaccounted, ==, 400 * MS);
	cycles.running = 500 * MS;
	g_assert_cmpuint(expect(0, 500, cycles, "INCOMPLETE").causes, ==, CAUSE_SHARED_COUNTER);
	cycles.followed = 500 * MS;
	g_assert_cmpuint(expect(0, 500, cycles, "INCOMPLETE").causes, ==, CAUSE_SET_UID);

	// What it missed may be the freeing of a large process, of which user code knows nothing.
	cycles.kernel_time = 500 * MS;
	expect(SERIES_NO_KERNEL, 500, cycles, "complete for user code only");
	cycles.kernel_time = 50 * MS;
	expect(SERIES_NO_KERNEL, 500, cycles, "INCOMPLETE");
}

static void test_inputs_neither_hide_nor_cancel_one_another(void)
{
	g_autoptr(Profile) profile = profile_new();
	add_run(profile, "good", 0, 50000, used(50000));
	add_run(profile, "import", 0, 300, (struct audit){ 0 });
	expect_with(profile, &everything, "audited only in part");
	add_run(profile, "over", 0, 1000, used(500));
	add_run(profile, "short", 0, 500, used(1000));
	g_assert_cmpint(expect_with(profile, &everything, "INCOMPLETE").cpu_time.unaccounted, ==,
			500 * MS);

	// A selection chooses recordings, and does not pass for loss within one.
	struct analysis_options options = everything;
	selection_add(&options.selection, FILTER_HOST, "good", NULL);
	selection_add(&options.selection, FILTER_IGNORE, "f", NULL);
	g_assert_cmpint(expect_with(profile, &options, "complete").cpu_time.sampled, ==,
			50000 * MS);
	selection_clear(&options.selection);
}

static void test_flaws_are_of_one_event_and_by_weight(void)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t clock = add_series(profile, "a", "clock", 0);
	uint32_t waits = add_series(profile, "a", "off-cpu", SERIES_INTERVAL);
	add_samples(profile, (struct sample){ clock }, 12, MS);
	add_samples(profile, (struct sample){ clock, mark(profile, FRAME_UNKNOWN) }, 88, MS);
	add_samples(profile, (struct sample){ waits }, 3000, MS);
	uint32_t failed = push_function(profile, mark(profile, FRAME_UNWIND_FAILED));
	add_samples(profile, (struct sample){ waits, failed }, 1, 1000 * MS);

	g_autoptr(Analysis) analysis = analysis_new(profile, &everything, NULL, NULL);
	const struct event *events = analysis->events;
	g_assert_cmpint(analysis->events[0].flaws.unnamed * 100, ==, events[0].total.weight * 88);
	g_assert_cmpint(analysis->events[0].flaws.unwind_failed, ==, 0);
	g_assert_cmpint(analysis->events[1].flaws.unwind_failed * 4, ==, events[1].total.weight);
	g_assert_cmpint(analysis->events[1].flaws.unnamed, ==, 0);
	g_autofree char *caveat = quality_describe_margin(analysis, 0);
	g_assert_cmpstr(caveat, ==,
			"with only 100 samples of clock, a share may be off by 10 points");
	g_assert_null(quality_describe_margin(analysis, 1));
}

static void test_any_numbers_can_be_judged(void)
{
	const int64_t extremes[] = { INT64_MIN, -1, 0, 1, INT64_MAX };
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
#define ANY extremes[g_rand_int_range(random, 0, G_N_ELEMENTS(extremes))]
	for (int round = 0; round < 500; round++) {
		g_autoptr(Profile) profile = profile_new();
		uint32_t series = add_series(profile, "a", "clock", round % 2 * SERIES_NO_KERNEL);
		add_samples(profile, (struct sample){ series }, 1, ANY);
		profile_add_audit(profile, &(struct audit){ ANY, ANY, ANY, ANY, ANY, ANY, ANY, ANY,
							    ANY, series, g_rand_int(random) });
		profile_add_gap(profile, &(struct gap){ ANY, ANY, ANY, 1, 0, GAP_LOST });
		g_autoptr(Analysis) analysis = analysis_new(profile, &everything, NULL, NULL);
		g_assert_true(isfinite(quality_lost_percent(quality_of(analysis, 0))));
		g_autoptr(GPtrArray) losses = quality_list_losses(analysis);
		for (guint i = 0; i < losses->len; i++)
			g_assert_null(strstr(losses->pdata[i], "nan"));
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
#define ADD(name) g_test_add_func("/quality/" #name, test_##name)
	ADD(noise_is_no_alarm);
	ADD(a_tenth_is_never_noise);
	ADD(no_more_is_lost_than_there_was_time_for);
	ADD(a_shortfall_is_measured_and_explained);
	ADD(gaps_are_causes_and_are_weighed);
	ADD(what_the_kernel_cannot_count_is_allowed_for);
	ADD(the_idle_task_uses_no_cpu_time);
	ADD(another_event_is_checked_by_its_count_and_its_time);
	ADD(inputs_neither_hide_nor_cancel_one_another);
	ADD(flaws_are_of_one_event_and_by_weight);
	ADD(any_numbers_can_be_judged);
	return g_test_run();
}
