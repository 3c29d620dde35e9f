#include "analyze/views/time_axis.h"

#include "base/quantity.h"

#define SHORTEST_BUCKET 100000

struct time_axis time_axis_make(const struct analysis *analysis, bool on_clock, int64_t first,
				int64_t end, int64_t size)
{
	int64_t phase = first % size;
	if (on_clock) {
		int64_t offset = date_local_offset((uint64_t)analysis->origin + first);
		phase += analysis->origin % size + offset * SECOND % size;
	}
	int64_t start = first - (phase % size + size) % size;
	return (struct time_axis){ start, size, MAX((end - start + size - 1) / size, 1) };
}

static int64_t next_round_size(int64_t size, bool on_clock)
{
	static const int seconds[] = { 2,   5,	  10,	30,   60,    120,   300,
				       600, 1800, 3600, 7200, 21600, 43200, 86400 };
	if (on_clock && size >= SECOND) {
		for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++)
			if (seconds[i] * SECOND > size)
				return seconds[i] * SECOND;
		return 2 * size;
	}
	int64_t digit = size;
	while (digit >= 10)
		digit /= 10;
	return digit == 2 ? size / 2 * 5 : 2 * size;
}

struct time_axis time_axis_choose(const struct analysis *analysis, bool on_clock, int64_t first,
				  int64_t end, int64_t least, int64_t most)
{
	for (int64_t size = SHORTEST_BUCKET;; size = next_round_size(size, on_clock)) {
		if (size < least)
			continue;
		struct time_axis axis = time_axis_make(analysis, on_clock, first, end, size);
		if (axis.count <= MAX(most, 2))
			return axis;
	}
}
