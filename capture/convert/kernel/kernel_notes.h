// The bare ELF notes that sysfs gives for the running kernel and for each module.
#pragma once

#include "capture/shared/provider.h"

/** Sets the build ID of @mapping, if @notes has one. @notes may be NULL. */
void kernel_notes_identify(GBytes *notes, struct mapping *mapping);
