// The place of one operf run in a session folder: SESSION/samples/current/NNNN.opar.
#pragma once

#include <glib.h>
#include <stdbool.h>

struct session_slot {
	char *path; // of the archive to write

	// Private.
	char *current, *previous, *retired;
	int lock;
	bool rotated;
};

/** Unless @append, `current` becomes `previous`. The session is locked until the slot is freed. */
struct session_slot *session_slot_take(const char *session, bool append, GError **error);

/** If the run @recorded, drops what was `previous`. If not, puts the session back as it was. */
bool session_slot_finish(struct session_slot *slot, bool recorded, GError **error);

void session_slot_free(struct session_slot *slot);
typedef struct session_slot SessionSlot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SessionSlot, session_slot_free)
