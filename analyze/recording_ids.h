// Names by which a database knows a recording again, in whatever archive it comes.
#pragma once

#include "archive/model/profile.h"

/**
 * Returns, by source, a name that it keeps when its archive is enriched, slimmed or merged and, if
 * opar recorded it, while it grows. It is "" where two recordings could not be told apart.
 */
GPtrArray *recording_ids_make(const struct profile *profile);
