// The input as a perf map and as a jitdump.
#include <unistd.h>

#include "capture/runtimes/jit/jitdump.h"
#include "capture/runtimes/jit/perf_map.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	struct jit_functions functions;
	jit_functions_init(&functions);

	struct perf_map map = { 0 };
	perf_map_read(&map, fd, false, &functions);
	perf_map_read(&map, fd, true, &functions);

	struct jitdump *dump = jitdump_new(dup(fd), true);
	jitdump_poll(dump);
	for (uint64_t time; jitdump_peek(dump, &time);)
		jitdump_apply(dump, &functions);
	for (const struct range *range = range_map_next(functions.by_address, 0); range;
	     range = range_map_next(functions.by_address, range->end)) {
		const struct jit_function *function = range->item;
		g_bytes_unref(jitdump_read(dump, function->instructions));
		g_bytes_unref(jitdump_read(dump, function->eh_frame));
	}
	jitdump_free(dump);

	const struct range *range = range_map_find(functions.by_address, 0x1008);
	if (range)
		jit_function_line(range->item, range_offset(range, 0x1008));
	jit_functions_clear(&functions);
	return 0;
}
