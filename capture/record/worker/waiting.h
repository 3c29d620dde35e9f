// The provider's answers about threads that are off their CPUs. @user is a struct answers.
#pragma once

#include "capture/record/worker/answers.h"

GArray *waiting_list(void *user);
void waiting_read_thread(void *user, const struct open_wait *wanted);
bool waiting_read_quota(void *user, int32_t pid, uint64_t since, uint64_t until,
			struct quota_reading *before, struct quota_reading *after);
