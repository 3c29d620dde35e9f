// Gets the library into a command, and its records out.
//
// The library and the mailbox are files in memory. A process of ours, the keeper, holds them open,
// so every descendant of the command finds them under /proc, whatever descriptors it has closed.
#pragma once

#include <sys/types.h>

#include "base/feedback.h"
#include "capture/samplers/heap/mailbox.h"

struct preloader {
	struct mailbox *mailbox;
	char *variable; // what LD_PRELOAD is to be for the command

	// Private.
	pid_t keeper;
	int library;
};

/** Refuses a @command that the library could not see into. Clear @preloader even then. */
bool preloader_open(struct preloader *preloader, const char *command, struct feedback *feedback,
		    GError **error);
void preloader_clear(struct preloader *preloader);
