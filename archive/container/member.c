#include "archive/container/member.h"

#include <fnmatch.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "archive/container/tar.h"
#include "base/error.h"

// A shorter block does not repay its own code tables.
#define MIN_BLOCK_SIZE 256

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_CCtx, ZSTD_freeCCtx)

bool member_is_name(const char *name)
{
	return g_str_equal(name, MEMBER_HEADER) || g_str_equal(name, MEMBER_MANIFEST) ||
	       (strnlen(name, TAR_NAME_SIZE) < TAR_NAME_SIZE &&
		(fnmatch("segments/[0-9]?????*/[0-9]?????*.zst", name, FNM_PATHNAME) == 0 ||
		 fnmatch("files/*/[0-9]?????.zst", name, FNM_PATHNAME) == 0));
}

static void compress_to(ZSTD_CCtx *context, ZSTD_outBuffer *out, ZSTD_inBuffer *in, size_t end,
			ZSTD_EndDirective directive)
{
	in->size = end;
	size_t left = ZSTD_compressStream2(context, out, in, directive);
	// The output has room for the worst case, so only memory can run out.
	if (left)
		g_error("zstd: %s", ZSTD_getErrorName(left));
}

GBytes *member_compress(const void *data, size_t size, int level, const GArray *breaks)
{
	g_autoptr(ZSTD_CCtx) context = ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setPledgedSrcSize(context, size);

	size_t nr_breaks = breaks ? breaks->len : 0;
	size_t capacity = ZSTD_compressBound(size) + nr_breaks * 16;
	ZSTD_outBuffer out = { g_malloc(capacity), capacity, 0 };
	ZSTD_inBuffer in = { data, 0, 0 };
	for (size_t i = 0; i < nr_breaks; i++) {
		size_t at = g_array_index(breaks, size_t, i);
		size_t next = i + 1 < nr_breaks ? g_array_index(breaks, size_t, i + 1) : size;
		if (at - in.pos >= MIN_BLOCK_SIZE && next - at >= MIN_BLOCK_SIZE)
			compress_to(context, &out, &in, at, ZSTD_e_flush);
	}
	compress_to(context, &out, &in, size, ZSTD_e_end);
	return g_bytes_new_take(out.dst, out.pos);
}

GBytes *member_expand(GBytes *compressed, size_t max_size, GError **error)
{
	size_t size;
	const uint8_t *frame = g_bytes_get_data(compressed, &size);
	unsigned long long expanded_size = ZSTD_getFrameContentSize(frame, size);
	// Bit 2 of the frame header's first byte announces the checksum (RFC 8878, 3.1.1.1.1).
	if (expanded_size >= ZSTD_CONTENTSIZE_ERROR || !(frame[4] & 4))
		return fail_null(error, ERROR_INVALID,
				 "it is not a zstd frame with a size and a checksum");
	// In one pass zstd keeps no window of its own, however large a one the frame asks for.
	size_t capacity = MIN(expanded_size, max_size);
	g_autofree void *data = g_malloc(capacity + 1);
	size_t got = ZSTD_decompress(data, capacity, frame, size);
	// The announced size alone may be a flipped bit, which should cost only this member.
	if (expanded_size > max_size && ZSTD_getErrorCode(got) == ZSTD_error_dstSize_tooSmall)
		return fail_null(error, ERROR_LIMIT,
				 "it expands to %llu bytes, past the limit of %zu", expanded_size,
				 max_size);
	if (got != expanded_size)
		return fail_null(error, ERROR_INVALID, "zstd: %s", ZSTD_getErrorName(got));
	return g_bytes_new_take(g_steal_pointer(&data), expanded_size);
}
