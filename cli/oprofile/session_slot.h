// The place of one operf run in a session folder: SESSION/samples/current/NNNN.opar. A run that is
// to replace `current` is written to `unfinished` until it holds samples.
#pragma once

#include <glib.h>
#include <stdbool.h>

struct session_slot {
	char *output;	 // the archive to write
	char *path;	 // where it is in the end
	bool is_waiting; // it is still in `unfinished`

	// Private.
	char *samples, *current, *next;
	int lock;
};

/** The session is locked until the slot is freed. */
struct session_slot *session_slot_take(const char *session, bool append, GError **error);

/** Makes a waiting run `current`, and that `previous`. */
bool session_slot_promote(struct session_slot *slot, GError **error);

/** Removes the run, and so leaves the session as it was. */
void session_slot_discard(struct session_slot *slot);

void session_slot_free(struct session_slot *slot);
typedef struct session_slot SessionSlot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SessionSlot, session_slot_free)
