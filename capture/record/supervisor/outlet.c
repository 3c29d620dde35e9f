#include "capture/record/supervisor/outlet.h"

#include <sys/socket.h>

#include "capture/target/clock.h"

#define MEMO_LIFE (2 * SECOND)
#define MOST_UNANSWERED 8
#define STALLED_TICK SECOND

void outlet_init(struct outlet *outlet, int channel, unsigned nr_blocks, uint32_t block_size)
{
	outlet->next = (struct notice){ .kind = NOTICE_RECORDS, .block = NO_BLOCK };
	outlet->channel = channel;
	outlet->block_size = block_size;
	outlet->nr_blocks = outlet->nr_free = nr_blocks;
	outlet->free = g_new(uint32_t, nr_blocks);
	outlet->is_out = g_new0(bool, nr_blocks);
	for (unsigned i = 0; i < nr_blocks; i++)
		outlet->free[i] = i;
}

void outlet_clear(struct outlet *outlet)
{
	g_free(outlet->free);
	g_free(outlet->is_out);
}

static void take_back_blocks(struct outlet *outlet)
{
	uint32_t block;
	while (recv(outlet->channel, &block, sizeof(block), MSG_DONTWAIT) == sizeof(block)) {
		if (block < outlet->nr_blocks && outlet->is_out[block]) {
			outlet->is_out[block] = false;
			outlet->nr_unanswered = 0;
			outlet->free[outlet->nr_free++] = block;
		}
	}
}

static void send_next(struct outlet *outlet)
{
	if (outlet->next.block != NO_BLOCK)
		outlet->is_out[outlet->next.block] = true;
	pinner_forward(outlet->pinner, &outlet->next);
	outlet->next = (struct notice){ .kind = NOTICE_RECORDS,
					.time = outlet->next.time,
					.block = NO_BLOCK };
}

void outlet_flush(struct outlet *outlet)
{
	if (outlet->next.block != NO_BLOCK || !pinner_is_behind(outlet->pinner))
		send_next(outlet);
}

void outlet_tick(struct outlet *outlet, int64_t now)
{
	if (outlet->nr_unanswered >= MOST_UNANSWERED && now - outlet->ticked < STALLED_TICK)
		return;
	outlet->ticked = now;
	outlet->nr_unanswered += outlet->next.block != NO_BLOCK;
	outlet_flush(outlet);
}

void *outlet_room(struct outlet *outlet, size_t size, unsigned reserve)
{
	struct notice *next = &outlet->next;
	if (next->block != NO_BLOCK && next->size + size > outlet->block_size) {
		send_next(outlet);
		take_back_blocks(outlet);
	}
	if (outlet->nr_free < reserve + (next->block == NO_BLOCK))
		return NULL;
	if (next->block == NO_BLOCK)
		next->block = outlet->free[--outlet->nr_free];
	return outlet->common->blocks + (size_t)next->block * outlet->block_size + next->size;
}

void outlet_begin_pass(struct outlet *outlet, int64_t now)
{
	if (now - outlet->memo_time > MEMO_LIFE) {
		outlet->memo_time = now;
		memset(outlet->announced, 0, sizeof(outlet->announced));
	}
	take_back_blocks(outlet);
}

void *outlet_room_for_sample(struct outlet *outlet, pid_t pid, size_t size, bool *keeps_stack)
{
	if (pid > 0 && outlet->announced[pid % OUTLET_MEMO_SIZE] != pid) {
		outlet->announced[pid % OUTLET_MEMO_SIZE] = pid;
		pinner_announce(outlet->pinner, pid);
	}
	void *room = outlet_room(outlet, size, OUTLET_RESERVE);
	outlet->next.nr_dropped += !room;
	if (room && *keeps_stack && outlet->nr_free <= outlet->nr_blocks / 4) {
		outlet->next.nr_stacks_dropped++;
		*keeps_stack = false;
	}
	return room;
}

void outlet_lose_track(struct outlet *outlet, int64_t since)
{
	struct notice *next = &outlet->next;
	next->lost_since = next->lost_until ? MIN(next->lost_since, since) : since;
	next->lost_until = clock_now();
}

void outlet_adopt(struct outlet *outlet, const GArray *processes, unsigned escapes, int64_t time)
{
	outlet->next.escapes |= escapes & ~outlet->escapes;
	outlet->escapes |= escapes;
	// The worker must be past the records when it reads the processes' present mappings.
	outlet->next.time = time;
	send_next(outlet);
	for (unsigned i = 0; i < processes->len; i++)
		pinner_forward(outlet->pinner,
			       &(struct notice){ .kind = NOTICE_ADOPT,
						 .pid = g_array_index(processes, pid_t, i) });
	memset(outlet->announced, 0, sizeof(outlet->announced));
}
