// Takes out of a profile what says where it was recorded, and by whom.
#pragma once

#include "archive/model/profile.h"

/**
 * Returns a copy of the slim @profile without the names of hosts, folders and cgroups, without
 * command lines, and with numbers for the values of labels. What differed still differs, so reports
 * keep their rows.
 */
struct profile *profile_anonymize(struct profile *profile);
