// The supervisor's side of a store: it makes every name in it, and keeps it within its limits. The
// worker gets drafts to fill, and says what each is to become. It can replace no piece but one of
// this recording's open ones, and no file.
#pragma once

#include "base/feedback.h"
#include "capture/record/protocol.h"

struct storekeeper;

/** Opens or makes the store. Call it after the worker is forked, which must not have it open. */
struct storekeeper *storekeeper_new(const struct record_options *options, struct feedback *feedback,
				    GError **error);

/** The pieces of a recording that never @started are removed. */
void storekeeper_free(struct storekeeper *keeper, bool started);

/** Answers one of the REQUEST_STORE kinds. Returns the descriptor that goes with that, or -1. */
int storekeeper_answer(struct storekeeper *keeper, const struct request *request,
		       struct reply *reply, bool started);
