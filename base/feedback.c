#include "base/feedback.h"

#include "base/hash.h"
#include "base/text.h"

#define MAX_KEPT_NOTES 1000
#define MAX_ALIKE_NOTES 3

struct feedback {
	GMutex lock;
	GPtrArray *notes;
	GHashTable *alike; // by kind: a set of the hashes of texts
	feedback_note_fn on_note;
	feedback_progress_fn on_progress;
};

struct feedback *feedback_new(feedback_note_fn on_note, feedback_progress_fn on_progress)
{
	struct feedback *feedback = g_new0(struct feedback, 1);
	g_mutex_init(&feedback->lock);
	feedback->notes = g_ptr_array_new_with_free_func(g_free);
	feedback->alike = g_hash_table_new_full(hash_string, g_str_equal, g_free,
						(GDestroyNotify)g_hash_table_unref);
	feedback->on_note = on_note;
	feedback->on_progress = on_progress;
	return feedback;
}

void feedback_free(struct feedback *feedback)
{
	g_ptr_array_unref(feedback->notes);
	g_hash_table_unref(feedback->alike);
	g_mutex_clear(&feedback->lock);
	g_free(feedback);
}

void feedback_note(struct feedback *feedback, const char *format, ...)
{
	if (!feedback)
		return;
	g_autofree char *bytes = TEXT_OF_ARGUMENTS(format);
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

void feedback_note_alike(struct feedback *feedback, const char *kind, const char *format, ...)
{
	if (!feedback)
		return;
	g_autofree char *text = TEXT_OF_ARGUMENTS(format);

	g_mutex_lock(&feedback->lock);
	GHashTable *texts = g_hash_table_lookup(feedback->alike, kind);
	if (!texts) {
		texts = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(feedback->alike, g_strdup(kind), texts);
	}
	g_hash_table_add(texts, GUINT_TO_POINTER(hash_string(text)));
	bool is_early = g_hash_table_size(texts) <= MAX_ALIKE_NOTES;
	g_mutex_unlock(&feedback->lock);
	if (is_early)
		feedback_note(feedback, "%s", text);
}

void feedback_sum_up(struct feedback *feedback)
{
	if (!feedback)
		return;
	GHashTableIter kinds;
	g_hash_table_iter_init(&kinds, feedback->alike);
	for (void *kind, *texts; g_hash_table_iter_next(&kinds, &kind, &texts);) {
		if (g_hash_table_size(texts) > MAX_ALIKE_NOTES)
			feedback_note(feedback, "%u more %s",
				      g_hash_table_size(texts) - MAX_ALIKE_NOTES, (char *)kind);
		g_hash_table_iter_remove(&kinds);
	}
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
