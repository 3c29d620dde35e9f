// What a fuzz target does with a profile that a parser accepted: all that trusts the profile.
#pragma once

#include "analyze/views/call_graph.h"
#include "analyze/views/call_tree.h"
#include "analyze/views/ranking.h"
#include "archive/container/chunk.h"
#include "formats/out/export.h"

/** Whatever a reader lets through must be storable, and must load again. */
static inline void exercise_codec(const struct profile *profile)
{
	g_autoptr(Profile) copy = profile_new();
	g_autoptr(ChunkDecoder) decoder = chunk_decoder_new(copy);
	struct chunk_encoder encoder = { 0 };
	struct sample_reader samples;
	sample_reader_init(&samples, &profile->samples);
	for (;;) {
		g_autoptr(GError) error = NULL;
		g_autoptr(GByteArray) chunk = g_byte_array_new();
		if (!chunk_encode(&encoder, profile, &samples, chunk, &error) ||
		    !chunk_decode(decoder, chunk->data, chunk->len, &error))
			g_error("%s", error->message);
		if (!chunk->len)
			break;
	}
	g_assert(copy->samples.len == profile->samples.len);
}

/** One of the writers, which the input picks. It may refuse the profile. */
static inline void exercise_export(const struct analysis *analysis)
{
	const struct export_format *const *formats = export_formats();
	size_t choice = analysis->profile->samples.size + analysis->profile->string_size;
	const struct export_format *format = formats[choice % g_strv_length((char **)formats)];
	FILE *out = fopen("/dev/null", "we");
	struct export_options options = { 0 };
	measure_choose(analysis, choice % 3, options.by_weight);
	format->write(analysis, &options, out, NULL);
	g_assert(!fclose(out));
}

static inline void exercise_profile(struct profile *profile)
{
	exercise_codec(profile);
	// Stored files and mangled names go to sandboxes, which are too slow to fuzz.
	if (profile_len(profile, TABLE_LINK) > 1 || profile_len(profile, TABLE_SYMBOL) > 1)
		return;
	profile_for_each(profile, TABLE_FUNCTION, id)
		if (!profile_function(profile, id)->name)
			return;
	struct analysis_options options = { .symbolize.no_cache = true };
	g_autoptr(Analysis) analysis = analysis_new(profile, &options, NULL, NULL);
	if (!analysis)
		return;
	ranking_free(ranking_build(
		analysis, &(struct ranking_options){ { KEY_LINE, KEY_ADDRESS, KEY_THREAD }, 3 }));
	call_tree_free(
		call_tree_build(analysis, &(struct call_tree_options){ .by_command = true }));
	call_graph_free(call_graph_build(analysis, true));
	exercise_export(analysis);
}
