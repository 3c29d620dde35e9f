#include "archive/symbols/symbolize.h"

#include "archive/symbols/file_names.h"
#include "archive/symbols/kernel_homes.h"
#include "archive/symbols/stored_names.h"

void symbolize(struct profile *profile, const uint32_t *frames, size_t nr_frames,
	       const struct symbolize_options *options, struct feedback *feedback,
	       struct frame_name *names)
{
	g_autoptr(FileNames) files = file_names_new(profile, options, feedback);
	for (size_t i = 0; i < nr_frames; i++) {
		const struct frame *frame = profile_frame(profile, frames[i]);
		if (frame_has_offset(frame))
			file_names_ask(files, frame->object, frame_instruction(frame));
	}
	file_names_resolve(files);

	// Rows are added in the order of the frames, whatever the sandboxes and the cache did.
	for (size_t i = 0; i < nr_frames; i++) {
		const struct frame *frame = profile_frame(profile, frames[i]);
		names[i] = frame_has_offset(frame) ? file_names_answer(files, frame->object,
								       frame_instruction(frame))
						   : (struct frame_name){ 0 };
	}
	stored_names_complete(profile, frames, nr_frames, feedback, names);
	kernel_homes_assign(profile, names, nr_frames);
}
