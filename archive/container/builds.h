// Keeps the builds of different inputs apart. Equal object rows are one object, but a path, a build
// ID, a size and a time can all be the same for two programs. Their stored files tell.
#pragma once

#include "archive/model/profile.h"
#include "base/feedback.h"

/**
 * Adds @from to @to. An object joins one of @to that has its path, build ID and binary, whatever
 * their instances. It gets an instance of its own if its row stands for another build in @to.
 */
void profile_add_builds(struct profile *to, struct profile *from, struct feedback *feedback);
