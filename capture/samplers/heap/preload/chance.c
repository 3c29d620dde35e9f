#include "capture/samplers/heap/preload/chance.h"

#define GOLDEN_STEP 0x9e3779b97f4a7c15

PER_THREAD uint64_t chance_countdown;
static PER_THREAD uint64_t state;

static uint64_t scramble(uint64_t bits)
{
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static uint64_t next_random(void)
{
	return scramble(state += GOLDEN_STEP);
}

static void draw(const struct mailbox *mailbox)
{
	chance_countdown = heap_distance(next_random() >> 32, mailbox->control.period) + 1;
}

bool chance_decide(uint64_t size, struct heap_odds *odds)
{
	struct mailbox *mailbox = post_mailbox();
	if (!mailbox) {
		chance_countdown = 1 << 20; // another thread may be about to open it
		return false;
	}
	if (!chance_countdown) {
		uint64_t number = __atomic_add_fetch(&mailbox->nr_seeds, 1, __ATOMIC_RELAXED);
		state = scramble(scramble(mailbox->control.seed) + number * GOLDEN_STEP);
		draw(mailbox);
	}
	if (chance_passes_over(size))
		return false;
	uint64_t distance = chance_countdown - 1;
	draw(mailbox);
	uint32_t thinning =
		__atomic_load_n(&mailbox->thinning, __ATOMIC_RELAXED) + mailbox_pressure(mailbox);
	*odds = heap_thin(size, thinning < HEAP_MOST_THINNING ? thinning : HEAP_MOST_THINNING);
	return heap_odds_keep(*odds, distance, next_random());
}

void chance_forget(void)
{
	chance_countdown = 0;
}
