#include "base/feedback.h"

#include "base/text.h"

#define MAX_KEPT_NOTES 1000

struct feedback {
	GMutex lock;
	GPtrArray *notes;
	feedback_note_fn on_note;
	feedback_progress_fn on_progress;
};

struct feedback *feedback_new(feedback_note_fn on_note, feedback_progress_fn on_progress)
{
	struct feedback *feedback = g_new0(struct feedback, 1);
	g_mutex_init(&feedback->lock);
	feedback->notes = g_ptr_array_new_with_free_func(g_free);
	feedback->on_note = on_note;
	feedback->on_progress = on_progress;
	return feedback;
}

void feedback_free(struct feedback *feedback)
{
	g_ptr_array_unref(feedback->notes);
	g_mutex_clear(&feedback->lock);
	g_free(feedback);
}

void feedback_note(struct feedback *feedback, const char *format, ...)
{
	if (!feedback)
		return;
	va_list args;
	va_start(args, format);
	g_autofree char *bytes = g_strdup_vprintf(format, args);
	va_end(args);
	g_autofree char *text = text_clean(bytes);

	g_mutex_lock(&feedback->lock);
	if (!g_ptr_array_find_with_equal_func(feedback->notes, text, g_str_equal, NULL)) {
		if (feedback->on_note)
			feedback->on_note(text);
		if (feedback->notes->len < MAX_KEPT_NOTES)
			g_ptr_array_add(feedback->notes, g_steal_pointer(&text));
	}
	g_mutex_unlock(&feedback->lock);
}

void feedback_progress(struct feedback *feedback, const char *task, uint64_t done, uint64_t total)
{
	if (!feedback || !feedback->on_progress)
		return;
	g_mutex_lock(&feedback->lock);
	feedback->on_progress(task, done, total);
	g_mutex_unlock(&feedback->lock);
}

const GPtrArray *feedback_notes(const struct feedback *feedback)
{
	return feedback->notes;
}
