#include "base/feedback.h"

#include <string.h>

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
	feedback->alike = string_map_new((GDestroyNotify)g_hash_table_unref);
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
	GList *kinds = g_list_sort(g_hash_table_get_keys(feedback->alike), (GCompareFunc)strcmp);
	for (const GList *kind = kinds; kind; kind = kind->next) {
		unsigned count =
			g_hash_table_size(g_hash_table_lookup(feedback->alike, kind->data));
		if (count > MAX_ALIKE_NOTES)
			feedback_note(feedback, "%u more %s", count - MAX_ALIKE_NOTES,
				      (const char *)kind->data);
	}
	g_list_free(kinds);
	g_hash_table_remove_all(feedback->alike);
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
