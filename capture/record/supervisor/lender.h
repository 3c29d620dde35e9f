// Decides what a process without privileges may have of the targets: only what they could read
// themselves, and the kernel's files.
#pragma once

#include "capture/record/supervisor/roster.h"

/** As an answer_fn, for the requests about files and about the processes in @roster. */
int lender_answer(struct roster *roster, const struct record_options *options,
		  const struct request *request, struct reply *reply);
