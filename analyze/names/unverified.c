#include "analyze/names/unverified.h"

// A binary that the user named has no reason in its verdict. One that is only assumed has.
bool *objects_find_unverified(const struct profile *profile)
{
	bool *unverified = g_new0(bool, profile_len(profile, TABLE_OBJECT));
	profile_for_each(profile, TABLE_VERDICT, id) {
		const struct verdict *verdict = profile_verdict(profile, id);
		unverified[verdict->object] |= verdict->kind == VERDICT_USER && verdict->reason;
	}
	return unverified;
}
