// Names for the futexes on which threads wait. No name holds an address.
#pragma once

#include "capture/convert/tasks.h"

#define LIMIT_LOCKS 65536 // that are told apart

struct locks;

struct locks *locks_new(const struct provider *provider);
void locks_free(struct locks *locks);

/**
 * The variable that @process has at @address, such as "queue_lock" or "shards+128", or else
 * "unnamed-N". It lasts as long as @locks.
 */
const char *locks_name(struct locks *locks, const struct live_process *process, uint64_t address);
