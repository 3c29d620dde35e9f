#include "archive/container/verify.h"

#include "archive/container/reader.h"

bool container_verify(const struct input *input, struct verification *result,
		      struct feedback *feedback, GError **error)
{
	g_autoptr(Profile) profile = profile_new();
	struct container_summary summary;
	if (!container_load_checking(profile, input, &summary, feedback, error))
		return false;
	*result = (struct verification){ summary.nr_faults, profile->samples.len,
					 profile_len(profile, TABLE_BLOB) - 1, summary.has_unread };
	return true;
}
