// What a box sends: lines, and then frames. The first byte says how it is cut into reads.
#include "capture/remote/message.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_auto(Inbox) inbox = { 0 };
	bool has_line = false;
	size_t taken = 0;
	for (size_t done = 1, part; done < size; done += part) {
		part = MIN(size - done, data[0] + 1U);
		inbox_add(&inbox, data + done, part);
		g_autofree char *line = has_line ? NULL : inbox_take_line(&inbox);
		has_line |= line != NULL;
		uint64_t numbers[2];
		for (struct message message; has_line && inbox_take_message(&inbox, &message);) {
			taken += message.size;
			g_assert(message.kind < NR_MESSAGE_KINDS && taken < done + part);
			message_numbers(&message, numbers, G_N_ELEMENTS(numbers));
		}
	}
	return 0;
}
