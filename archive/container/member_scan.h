// Finds the members of archives in a folder or a tar. A tar may hold several archives end to end,
// any of them cut or damaged, so the next header is searched for. Sound members are not expanded.
#pragma once

#include "archive/container/member_list.h"

/** Returns an array of struct member_list, of at least one; or NULL. @source is @input's. */
GPtrArray *member_scan(const struct input *input, const struct member_source *source,
		       GError **error);
