#include "capture/record/worker/waiting.h"

#include "capture/kernel/features.h"

#define STACK_PART (32 * KIB)
#define LIMIT_WAITING_STACK MIB

GArray *waiting_list(void *user)
{
	const struct answers *answers = user;
	struct request request = { REQUEST_OPEN_WAITS };
	return requests_read_array(answers->requests, &request, sizeof(struct open_wait))
		       ?: g_array_new(false, false, sizeof(struct open_wait));
}

/** Reads from the stack pointer up to the end of the mapping, which is about the stack's. */
static GByteArray *read_stack(struct requests *requests, const struct open_wait *wait)
{
	const struct architecture *architecture =
		architecture_find(kernel_features()->system.machine, wait->is_32_bit);
	GByteArray *stack = g_byte_array_new();
	for (bool has_more = architecture && wait->known; has_more;) {
		struct request request = { REQUEST_READ_MEMORY, wait->pid, .size = STACK_PART,
					   .start =
						   wait->registers[architecture->sp] + stack->len };
		g_autofree struct reply *reply = NULL;
		requests_ask(requests, &request, NULL, &reply);
		g_byte_array_append(stack, (const uint8_t *)reply->text, reply->size);
		has_more = reply->size == STACK_PART && stack->len < LIMIT_WAITING_STACK;
	}
	return stack;
}

void waiting_read_thread(void *user, const struct open_wait *wanted)
{
	const struct answers *answers = user;
	// A listed wait has its registers, and what has been read is of it if it still goes on
	// after.
	g_autoptr(GByteArray) stack = wanted->since ? read_stack(answers->requests, wanted) : NULL;
	g_autofree struct reply *reply = NULL;
	requests_ask(answers->requests,
		     &(struct request){ REQUEST_WAITING_THREAD, wanted->pid, wanted->tid }, NULL,
		     &reply);
	struct open_wait seen;
	if (reply->error || reply->size < sizeof(seen))
		return;
	memcpy(&seen, reply->text, sizeof(seen));
	if (seen.since != wanted->since)
		return;
	stack = stack ?: read_stack(answers->requests, &seen);
	struct waiting_thread thread = { wanted->since ? wanted : &seen, reply->text + sizeof(seen),
					 cursor_over(stack->data, stack->len) };
	thread.stack.big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
	converter_add_waiting_thread(answers->converter, &thread);
}

bool waiting_read_quota(void *user, int32_t pid, uint64_t since, uint64_t until,
			struct quota_reading *before, struct quota_reading *after)
{
	const struct answers *answers = user;
	return quotas_read(answers->quotas, pid, since, until, before, after);
}
