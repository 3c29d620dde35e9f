// Follows the kernel's walk along the frame pointers, which Go keeps across most changes of stack.
// It was made at the moment of the sample, and is often all there is of the goroutine.
#pragma once

#include "capture/runtimes/go/goroutine.h"

/**
 * Adds the callers of the walk's frame, given a chain that has been followed up to it. Without
 * @has_record, its next address is not that frame's own return address.
 */
enum go_outcome go_follow_chain(struct go_walk *go, bool has_record);

/** Notes that frames are missing here. */
bool go_add_gap(struct go_walk *go);
