// What the lower layers have to tell the user besides their result: warnings and progress.
// They hand it over here, and cli/ decides how it is shown. Safe to use from several threads.
#pragma once

#include <glib.h>
#include <stdint.h>

struct feedback;

typedef void (*feedback_note_fn)(const char *text);
typedef void (*feedback_progress_fn)(const char *task, uint64_t done, uint64_t total);

/** Either listener may be NULL. */
struct feedback *feedback_new(feedback_note_fn on_note, feedback_progress_fn on_progress);
void feedback_free(struct feedback *feedback);
typedef struct feedback Feedback;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Feedback, feedback_free)

/** Reports a warning, once per distinct text. It may hold any bytes. @feedback may be NULL. */
void feedback_note(struct feedback *feedback, const char *format, ...) G_GNUC_PRINTF(2, 3);

/**
 * Likewise for a warning of which there may be hundreds. Past the first few of one @kind they are
 * only counted, until feedback_sum_up() says "N more KIND", when no other thread is noting.
 */
void feedback_note_alike(struct feedback *feedback, const char *kind, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
void feedback_sum_up(struct feedback *feedback);

/** Reports how far @task is; done == total ends it. @feedback may be NULL. */
void feedback_progress(struct feedback *feedback, const char *task, uint64_t done, uint64_t total);

/** The notes so far, as clean text, oldest first. Only the first thousand are kept. */
const GPtrArray *feedback_notes(const struct feedback *feedback);
