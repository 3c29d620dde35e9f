#include "archive/symbols/symbolize.h"

#include "archive/symbols/file_names.h"
#include "archive/symbols/stored_names.h"

void symbolize(struct profile *profile, const uint32_t *frames, size_t nr_frames,
	       const struct symbolize_options *options, struct feedback *feedback,
	       struct frame_name *names)
{
	g_autoptr(FileNames) files = file_names_new(profile, options, feedback);
	file_names_of_frames(files, frames, nr_frames, names);
	stored_names_complete(profile, frames, nr_frames, feedback, names);
}
