// Stands in for the allocator's functions.
#pragma once

/** Sets the library up, unless an earlier call has. */
void allocate_start(void);
