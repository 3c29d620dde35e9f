// Which threads are idle, and what counts as waiting for a lock.
#include "analyze/views/thread_times.h"
#include "archive/model/waiting.h"
#include "base/quantity.h"

enum {
	RUNNING = 1,
	RUNNABLE,
	BLOCKED
};

static struct profile *new_recording(void)
{
	static const char *const names[] = { "cpu-clock", EVENT_RUNNABLE, EVENT_BLOCKED };
	struct profile *profile = profile_new();
	uint32_t source = profile_add_source(profile, &(struct source){ 1000 });
	profile_add_process(profile, &(struct process){ .source = source, .pid = 10 });
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		struct series series = { .source = source,
					 .name = profile_add_string(profile, names[i]),
					 .shape = SHAPE_STACKS,
					 .flags = i ? SERIES_INTERVAL : 0,
					 .nr_values = 1 };
		series.values[0].unit = profile_add_string(profile, "nanoseconds");
		profile_add_series(profile, &series);
	}
	return profile;
}

static void spend(struct profile *profile, int32_t tid, uint32_t series, int64_t seconds,
		  const char *caller, const char *leaf)
{
	uint32_t stack = profile_push_frame(profile, 0, profile_add_marker(profile, caller));
	struct sample sample = {
		series,
		profile_push_frame(profile, stack, profile_add_marker(profile, leaf)),
		profile_add_thread(profile, &(struct thread){ .process = 1, .tid = tid }),
		.count = 1,
		.values = &(int64_t){ seconds * SECOND },
	};
	profile_add_sample(profile, &sample);
}

static void test_idle_threads_add_nothing_to_the_working(void)
{
	g_autoptr(Profile) profile = new_recording();
	spend(profile, 10, RUNNING, 100, "main", "work");
	for (int32_t tid = 11; tid < 41; tid++) {
		spend(profile, tid, BLOCKED, 95, "pool", "pthread_cond_wait");
		spend(profile, tid, BLOCKED, 5, "pool", "pthread_mutex_lock");
	}
	struct analysis_options options = { .symbolize.no_cache = true };
	g_autoptr(Analysis) analysis = analysis_new(profile, &options, NULL, NULL);
	g_autoptr(ThreadTimes) times = thread_times_build(analysis);
	g_assert_cmpuint(times->nr_idle, ==, 30);
	g_assert_cmpint(thread_time_wall(&times->working), ==, 100 * SECOND);
	g_assert_cmpint(times->working.on_locks, ==, 0);
}

static void test_parameters_make_no_lock(void)
{
	g_autoptr(Profile) profile = new_recording();
	spend(profile, 10, BLOCKED, 9, "serve(pthread_rwlock_t*)", "pthread_cond_wait");
	spend(profile, 11, BLOCKED, 9, "Pool<rwlock>::serve()", "pthread_cond_wait");
	spend(profile, 12, BLOCKED, 9, "serve(int)", "pthread_rwlock_wrlock");
	for (int is_short = 0; is_short < 2; is_short++) {
		struct analysis_options options = { .symbolize.no_cache = true,
						    .short_names = is_short };
		g_autoptr(Analysis) analysis = analysis_new(profile, &options, NULL, NULL);
		g_autoptr(ThreadTimes) times = thread_times_build(analysis);
		g_assert_cmpuint(times->nr_idle, ==, 2);
		g_assert_cmpint(times->working.on_locks, ==, 9 * SECOND);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/thread_times/idle_threads_add_nothing_to_the_working",
			test_idle_threads_add_nothing_to_the_working);
	g_test_add_func("/thread_times/parameters_make_no_lock", test_parameters_make_no_lock);
	return g_test_run();
}
