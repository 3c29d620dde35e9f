#include "archive/symbols/symbolize.h"

#include "archive/symbols/file_names.h"
#include "archive/symbols/stored_names.h"
#include "archive/symbols/tail_calls.h"

void symbolize(struct profile *profile, const uint32_t *frames, size_t nr_frames,
	       const struct symbolize_options *options, struct feedback *feedback,
	       struct frame_name *names)
{
	g_autoptr(FileNames) files = file_names_new(profile, options, feedback);
	file_names_of_frames(files, frames, nr_frames, names);
	stored_names_complete(profile, frames, nr_frames, feedback, names);
}

static uint32_t *list_frames(const struct profile *profile)
{
	uint32_t *frames = g_new(uint32_t, profile_len(profile, TABLE_FRAME));
	for (uint32_t id = 0; id < profile_len(profile, TABLE_FRAME); id++)
		frames[id] = id;
	return frames;
}

static struct frame_name *name_all(struct profile *profile, const struct symbolize_options *options,
				   struct feedback *feedback, bool restores)
{
	static const struct symbolize_options defaults;
	g_autoptr(FileNames) files = file_names_new(profile, options ?: &defaults, feedback);
	g_autoptr(TailCalls) calls = tail_calls_new(profile, files);
	GArray *names = g_array_new(false, true, sizeof(struct frame_name));
	g_array_set_size(names, profile_len(profile, TABLE_FRAME));
	g_autofree uint32_t *sampled = list_frames(profile);
	file_names_of_frames(files, sampled, names->len, (struct frame_name *)names->data);

	g_autoptr(FileNames) further = file_names_new(profile, options ?: &defaults, feedback);
	tail_calls_add_frames(calls, further, names);
	if (restores)
		tail_calls_restore(calls);
	g_autofree uint32_t *all = list_frames(profile);
	stored_names_complete(profile, all, names->len, feedback, (struct frame_name *)names->data);
	return (struct frame_name *)g_array_free(names, false);
}

struct frame_name *name_all_frames(struct profile *profile, const struct symbolize_options *options,
				   struct feedback *feedback)
{
	return name_all(profile, options, feedback, false);
}

struct frame_name *name_all_stacks(struct profile *profile, const struct symbolize_options *options,
				   struct feedback *feedback)
{
	return name_all(profile, options, feedback, true);
}
