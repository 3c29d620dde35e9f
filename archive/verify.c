#include "archive/verify.h"

#include "archive/blobs.h"
#include "archive/container_reader.h"

bool container_verify(const struct input *input, struct verification *result,
		      struct feedback *feedback, GError **error)
{
	g_autoptr(Profile) profile = profile_new();
	struct container_summary summary;
	if (!container_load(profile, input, &summary, feedback, error))
		return false;
	uint32_t nr_blobs = profile_len(profile, TABLE_BLOB) - 1;
	*result = (struct verification){ summary.nr_faults, profile->samples.len, nr_blobs };
	profile_for_each(profile, TABLE_BLOB, id) {
		g_autoptr(GError) fault = NULL;
		// Loading has counted those that are absent.
		if (blob_is_present(profile, id) && !blob_verify(profile, id, &fault)) {
			feedback_note(feedback, "%s: %s", blob_name(profile, id), fault->message);
			result->nr_faults++;
		}
		feedback_progress(feedback, "checking files", id, nr_blobs);
	}
	return true;
}
