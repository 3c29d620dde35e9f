// How the queue to the worker is used up while the worker takes nothing out of it.
#include "capture/record/supervisor/outlet.h"

#include "base/os/file.h"
#include "capture/target/clock.h"

#define NR_BLOCKS 96
#define BLOCK_SIZE 4096
#define SAMPLE_SIZE 8
#define TICK (15 * MILLISECOND)

static void add_sample(struct outlet *outlet, int64_t now)
{
	outlet_begin_pass(outlet, now);
	bool keeps_stack = true;
	g_assert_nonnull(outlet_room_for_sample(outlet, 0, SAMPLE_SIZE, &keeps_stack));
	g_assert_true(keeps_stack);
	outlet->next.size += SAMPLE_SIZE;
	outlet_tick(outlet, now);
}

static void test_stalled_worker(void)
{
	AUTO_CLOSE int ours = -1;
	AUTO_CLOSE int workers = -1;
	g_assert_true(channel_create(&ours, &workers, NULL));
	struct roster *roster = roster_new(false);
	size_t size = sizeof(struct common_memory) + (size_t)NR_BLOCKS * BLOCK_SIZE;
	struct outlet outlet = { pinner_new(roster, NULL, ours, NULL),
				 aligned_alloc(_Alignof(struct common_memory), size) };
	outlet_init(&outlet, ours, NR_BLOCKS, BLOCK_SIZE);

	int64_t now = 0;
	while (now < 30 * SECOND)
		add_sample(&outlet, now += TICK);

	// Once it is back, no sample waits for longer than a tick.
	struct notice notice;
	AUTO_CLOSE int fd = -1;
	g_assert_true(channel_receive(workers, &notice, sizeof(notice), &fd));
	channel_send(workers, &notice.block, sizeof(notice.block), -1);
	for (int i = 0; i < 2; i++) {
		add_sample(&outlet, now += TICK);
		g_assert_cmpuint(outlet.next.size, ==, 0);
	}

	fd_clear(&workers);
	pinner_free(outlet.pinner);
	roster_free(roster);
	outlet_clear(&outlet);
	free(outlet.common);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/outlet/stalled_worker", test_stalled_worker);
	return g_test_run();
}
