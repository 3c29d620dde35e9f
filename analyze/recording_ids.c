#include "analyze/recording_ids.h"

#include <inttypes.h>

#include "base/quantity.h"

#define ID_LENGTH 16

/** Sums over a source's samples. */
struct fingerprint {
	uint64_t counts, times, values;
};

static bool is_ours(const struct profile *profile, uint32_t source)
{
	return g_str_has_prefix(profile_string(profile, profile_source(profile, source)->tool),
				"opar ");
}

static struct fingerprint *take_fingerprints(const struct profile *profile)
{
	struct fingerprint *prints = g_new0(struct fingerprint, profile_len(profile, TABLE_SOURCE));
	bool are_needed = false;
	profile_for_each(profile, TABLE_SOURCE, id)
		are_needed |= profile_source(profile, id)->start_time && !is_ours(profile, id);
	struct sample_reader reader;
	sample_reader_init(&reader, &profile->samples);
	while (are_needed && sample_reader_next(&reader)) {
		const struct sample *sample = &reader.sample;
		struct fingerprint *print =
			&prints[profile_series(profile, sample->series)->source];
		print->counts += sample->count;
		print->times += sample->time;
		for (uint32_t i = 0; i < reader.nr_values; i++)
			print->values += sample->values[i];
	}
	return prints;
}

static char *make_id(const struct profile *profile, uint32_t id, const struct fingerprint *print)
{
	const struct source *source = profile_source(profile, id);
	g_autoptr(GString) facts = g_string_new(NULL);
	g_string_printf(facts, "%" PRId64 "\n%s\n%s", source->start_time,
			profile_string(profile, source->host),
			profile_string(profile, source->target));
	// Two files of another tool can have the same host and date. With equal sums as well they
	// are one recording, provided that something in them is finer than a second.
	if (!is_ours(profile, id)) {
		if (!source->start_time || !(source->start_time % SECOND || print->times))
			return g_strdup("");
		g_string_append_printf(facts, "\n%" PRIu64 " %" PRIu64 " %" PRIu64, print->counts,
				       print->times, print->values);
	}
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts->str, -1);
	return g_strndup(digest, ID_LENGTH);
}

GPtrArray *recording_ids_make(const struct profile *profile)
{
	g_autofree struct fingerprint *prints = take_fingerprints(profile);
	GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);
	for (uint32_t id = 0; id < profile_len(profile, TABLE_SOURCE); id++)
		g_ptr_array_add(ids, make_id(profile, id, &prints[id]));
	return ids;
}
