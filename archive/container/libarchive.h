// libarchive, with scope cleanup for its readers.
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <glib.h>

typedef struct archive ArchiveReader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArchiveReader, archive_read_free)
