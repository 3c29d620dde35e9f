// Bytecode does not point to its function. When a frame's closure no longer does either, the
// function is looked for among all those of the modules that have lately run.
#pragma once

#include "capture/runtimes/v8/functions.h"

struct v8_owners;

struct v8_owners *v8_owners_new(void);
void v8_owners_free(struct v8_owners *owners);

void v8_owners_add_script(struct v8_owners *owners, uint64_t script);

/** The SharedFunctionInfo that has @bytecode now, or 0. Searches get a tenth of the time. */
uint64_t v8_owners_find(struct v8_owners *owners, const struct v8_reader *reader,
			uint64_t bytecode);
