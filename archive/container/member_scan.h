// Walks a tar from header to header, finds the next one after damage, and tells where one archive
// ends and another begins. Sound members are not expanded.
#pragma once

#include "archive/container/member_list.h"

/** Fills the one empty list in @lists, and adds another for each further archive. */
bool member_scan(GPtrArray *lists, const struct input *input, GError **error);
