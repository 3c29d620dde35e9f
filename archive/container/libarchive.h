// libarchive, with scope cleanup for its readers.
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <glib.h>

typedef struct archive ArchiveReader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArchiveReader, archive_read_free)

/** The usual compressors. They are listed because some of libarchive's others run programs. */
static inline void libarchive_allow_compression(struct archive *reader)
{
	archive_read_support_filter_gzip(reader);
	archive_read_support_filter_bzip2(reader);
	archive_read_support_filter_xz(reader);
	archive_read_support_filter_zstd(reader);
}
