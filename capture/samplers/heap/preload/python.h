// The calling thread's Python frames, which will have changed by the time the worker looks.
#pragma once

#include "capture/samplers/heap/preload/system.h"

/** Looks for an interpreter among the loaded objects. */
void python_look(void);

/** The room that a copy is likely to need, or 0 if the program has no interpreter. */
size_t python_room(void);

/** Returns the size of the copy, or -1 if it needs more than @room, as python_room() then says. */
long python_copy(uint8_t *out, size_t room);
