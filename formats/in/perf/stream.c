#include "formats/in/perf/stream.h"

#include <zstd.h>

#include "base/error.h"

#define INFLATE_STEP MIB
#define PROGRESS_TASK "reading samples"

/** All of a file's compressed records are one zstd stream, cut with no regard for its contents. */
struct inflater {
	ZSTD_DCtx *context;
	GByteArray *pending;
};

static void inflater_clear(struct inflater *inflater)
{
	ZSTD_freeDCtx(inflater->context);
	g_byte_array_unref(inflater->pending);
}

static void add_run(const struct perf_stream *stream, GBytes *owner, const uint8_t *start,
		    const uint8_t *end)
{
	if (start == end || stream->survey)
		return;
	const uint8_t *base = g_bytes_get_data(owner, NULL);
	g_autoptr(GBytes) run = g_bytes_new_from_bytes(owner, start - base, end - start);
	perf_decoder_add_records(stream->decoder, run);
}

/** When a round ends, nothing is still to come that is older than the end of the one before. */
static void end_round(struct perf_stream *stream)
{
	if (stream->ignores_rounds || stream->survey)
		return;
	converter_advance(stream->decoder->converter, stream->round_time);
	stream->round_time = converter_counts(stream->decoder->converter)->newest_time;
	stream->held = 0;
}

/** Feeds records up to a compressed one or the end of a round, which it gives, or to the end. */
static bool feed_plain(struct perf_stream *stream, GBytes *owner, struct cursor *in,
		       struct record *record)
{
	const uint8_t *run = in->at;
	for (const uint8_t *start = run; perf_record_next(in, record); start = in->at) {
		if (record->type < TOOL_RECORD_ATTR) {
			if (stream->survey)
				perf_survey_add(stream->survey, record);
			continue;
		}
		add_run(stream, owner, run, start);
		run = in->at;
		if (record->type == TOOL_RECORD_COMPRESSED ||
		    record->type == TOOL_RECORD_COMPRESSED_PADDED)
			return true;
		stream->has_hardware_trace |= record->type == TOOL_RECORD_AUXTRACE;
		stream->unknown += record->type > TOOL_RECORD_LAST_KNOWN;
		if (record->type == TOOL_RECORD_ROUND) {
			end_round(stream);
			return true;
		}
	}
	add_run(stream, owner, run, in->at);
	return false;
}

/** Feeds the whole records among the pending bytes. Returns false if they are damaged. */
static bool feed_pending(struct perf_stream *stream, struct inflater *inflater, bool big_endian)
{
	g_autoptr(GBytes) bytes = g_bytes_new(inflater->pending->data, inflater->pending->len);
	struct cursor in = cursor_of_bytes(bytes);
	in.big_endian = big_endian;
	struct record record;
	while (feed_plain(stream, bytes, &in, &record))
		continue;
	g_byte_array_remove_range(inflater->pending, 0, cursor_offset(&in));
	stream->held += g_bytes_get_size(bytes);
	if (!stream->survey &&
	    MAX(stream->held, converter_counts(stream->decoder->converter)->queued_bytes) >
		    MIN(LIMIT_PERF_INFLATED_QUEUE, expansion_limit(stream->size_in))) {
		converter_advance(stream->decoder->converter, UINT64_MAX);
		stream->held = 0;
	}
	return inflater->pending->len <= UINT16_MAX;
}

/** Sets is_broken on damage. */
static bool inflate(struct perf_stream *stream, struct inflater *inflater,
		    const struct record *record, GError **error)
{
	struct cursor body = record->body;
	if (record->type == TOOL_RECORD_COMPRESSED_PADDED)
		body = cursor_take(&body, cursor_u64(&body));
	ZSTD_inBuffer in = { body.at, cursor_left(&body) };
	stream->size_in += in.size;
	for (bool is_full = true; !stream->is_broken && (is_full || in.pos < in.size);) {
		size_t kept = inflater->pending->len;
		g_byte_array_set_size(inflater->pending, kept + INFLATE_STEP);
		ZSTD_outBuffer out = { inflater->pending->data + kept, INFLATE_STEP };
		bool is_bad = ZSTD_isError(ZSTD_decompressStream(inflater->context, &out, &in));
		g_byte_array_set_size(inflater->pending, kept + out.pos);
		is_full = out.pos == out.size;
		stream->size_out += out.pos;
		if (stream->size_out > expansion_limit(stream->size_in))
			return fail(error, ERROR_LIMIT, "its records expand more than %d times",
				    LIMIT_EXPANSION);
		stream->is_broken = !feed_pending(stream, inflater, body.big_endian) || is_bad ||
				    cursor_failed(&body);
	}
	return true;
}

bool perf_stream_feed(struct perf_stream *stream, GBytes *file, struct cursor data, GError **error)
{
	__attribute__((cleanup(inflater_clear))) struct inflater inflater = { ZSTD_createDCtx(),
									      g_byte_array_new() };
	ZSTD_DCtx_setParameter(inflater.context, ZSTD_d_windowLogMax, LIMIT_ZSTD_WINDOW_LOG);
	const uint8_t *base = g_bytes_get_data(file, NULL);
	uint64_t size = data.end - base;
	stream->is_broken = false;

	struct record record;
	while (!stream->is_broken && feed_plain(stream, file, &data, &record)) {
		if (record.type != TOOL_RECORD_ROUND && !inflate(stream, &inflater, &record, error))
			return false;
		if (!cursor_at_end(&data))
			feedback_progress(stream->feedback, PROGRESS_TASK, data.at - base, size);
	}
	feedback_progress(stream->feedback, PROGRESS_TASK, size, size);

	stream->is_broken |= !cursor_at_end(&data) || inflater.pending->len;
	stream->is_damaged |= stream->is_broken;
	if (stream->is_broken)
		feedback_note(stream->feedback,
			      "the perf.data is cut short or damaged at byte %td; what comes "
			      "before was read",
			      data.at - base);
	return true;
}
