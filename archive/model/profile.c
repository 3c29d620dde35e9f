#include "archive/model/profile.h"

#include <string.h>

#include "archive/model/content.h"
#include "base/hash.h"

static const struct {
	size_t row_size;
	bool interned;
} table_kinds[NR_TABLES] = {
#define X(NAME, type, interned) { sizeof(struct type), interned },
	PROFILE_TABLES(X)
#undef X
};

struct profile *profile_new(void)
{
	struct profile *profile = g_new0(struct profile, 1);
	for (int i = 0; i < NR_TABLES; i++)
		table_init(&profile->tables[i], table_kinds[i].row_size);
	profile->strings = g_ptr_array_new();
	g_ptr_array_add(profile->strings, "");
	profile->string_bytes = g_string_chunk_new(16 * KIB);
	profile->string_ids = g_hash_table_new(hash_string, g_str_equal);
	profile->contents = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)content_unref);
	return profile;
}

struct profile *profile_overlay(const struct profile *base)
{
	struct profile *profile = g_memdup2(base, sizeof(*base));
	profile->base = base;
	for (int i = 0; i < NR_TABLES; i++)
		table_borrow(&profile->tables[i], &base->tables[i]);
	sample_log_borrow(&profile->samples, &base->samples);
	profile->strings = g_ptr_array_copy(base->strings, NULL, NULL);
	profile->string_bytes = g_string_chunk_new(16 * KIB);
	profile->string_ids = g_hash_table_new(hash_string, g_str_equal);
	g_hash_table_ref(profile->contents);
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	for (int i = 0; i < NR_TABLES; i++)
		table_clear(&profile->tables[i]);
	sample_log_clear(&profile->samples);
	g_ptr_array_unref(profile->strings);
	g_string_chunk_free(profile->string_bytes);
	g_hash_table_unref(profile->string_ids);
	g_hash_table_unref(profile->contents);
	g_free(profile);
}

static uint32_t intern_string(struct profile *profile, const char *bytes, size_t size)
{
	uint32_t id = 0;
	for (const struct profile *layer = profile; layer && !id; layer = layer->base)
		id = GPOINTER_TO_UINT(g_hash_table_lookup(layer->string_ids, bytes));
	if (id || !size)
		return id;
	id = profile->strings->len;
	char *kept = g_string_chunk_insert_len(profile->string_bytes, bytes, size);
	g_ptr_array_add(profile->strings, kept);
	g_hash_table_insert(profile->string_ids, kept, GUINT_TO_POINTER(id));
	profile->string_size += size + 1;
	return id;
}

uint32_t profile_add_string_len(struct profile *profile, const char *bytes, size_t size)
{
	if (!size)
		return 0;
	g_autofree char *ended = g_strndup(bytes, MIN(size, LIMIT_NAME_LENGTH));
	return intern_string(profile, ended, strlen(ended));
}

uint32_t profile_add_string(struct profile *profile, const char *bytes)
{
	if (!bytes)
		return 0;
	size_t size = strlen(bytes);
	return size > LIMIT_NAME_LENGTH ? profile_add_string_len(profile, bytes, size)
					: intern_string(profile, bytes, size);
}

uint32_t profile_add_row(struct profile *profile, enum table_id table, const void *row)
{
	return table_kinds[table].interned ? table_intern(&profile->tables[table], row)
					   : table_append(&profile->tables[table], row);
}

uint32_t profile_push_label(struct profile *profile, uint32_t labels, const char *key,
			    const char *value)
{
	struct label label = { .rest = labels };
	label.key = profile_add_string(profile, key);
	label.value = profile_add_string(profile, value);
	return profile_add_label(profile, &label);
}

const char *profile_find_label(const struct profile *profile, uint32_t labels, const char *key)
{
	while (labels) {
		const struct label *label = profile_label(profile, labels);
		if (g_str_equal(profile_string(profile, label->key), key))
			return profile_string(profile, label->value);
		labels = label->rest;
	}
	return NULL;
}

void profile_add_sample(struct profile *profile, const struct sample *sample)
{
	sample_log_add(&profile->samples, sample,
		       profile_series(profile, sample->series)->nr_values);
}

struct profile_mark profile_mark(const struct profile *profile)
{
	struct profile_mark mark = { profile->samples };
	for (int i = 0; i < NR_TABLES; i++)
		mark.lens[i] = profile->tables[i].len;
	return mark;
}

void profile_rewind(struct profile *profile, const struct profile_mark *mark)
{
	sample_log_rewind(&profile->samples, &mark->samples);
	for (int i = 0; i < NR_TABLES; i++)
		if (!table_kinds[i].interned)
			profile->tables[i].len = mark->lens[i];
}

size_t profile_memory(const struct profile *profile)
{
	// Besides its bytes, a row has about two hash slots, and a string a few pointers.
	size_t size = profile->samples.size + profile->string_size + profile->strings->len * 32UL;
	for (int i = 0; i < NR_TABLES; i++)
		size += profile->tables[i].len * (table_kinds[i].row_size + 16);
	return size;
}
