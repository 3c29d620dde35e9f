#include "archive/model/language.h"

#include "archive/model/profile.h"

enum language language_of_object(const struct profile *profile, uint32_t object)
{
	const struct object *row = profile_object(profile, object);
	for (enum language one = LANGUAGE_NONE + 1; row->kind == OBJECT_JIT && one < NR_LANGUAGES;
	     one++)
		if (g_str_equal(profile_string(profile, row->path), language_object(one)))
			return one;
	return LANGUAGE_NONE;
}
