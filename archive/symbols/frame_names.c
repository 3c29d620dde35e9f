#include "archive/symbols/frame_names.h"

struct frame_name *name_all_frames(struct profile *profile, const struct symbolize_options *options,
				   struct feedback *feedback)
{
	uint32_t len = profile_len(profile, TABLE_FRAME);
	g_autofree uint32_t *frames = g_new(uint32_t, len);
	for (uint32_t id = 0; id < len; id++)
		frames[id] = id;
	struct frame_name *names = g_new0(struct frame_name, len);
	symbolize(profile, frames + 1, len - 1, options ?: &(struct symbolize_options){ 0 },
		  feedback, names + 1);
	return names;
}
