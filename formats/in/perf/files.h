// The converter's provider for a perf.data: finds and verifies the files that its records name.
#pragma once

#include "capture/convert/perf/decoder.h"
#include "formats/in/common/importer.h"
#include "formats/in/perf/header.h"

struct perf_files;

/** The arguments must outlast the result. */
struct perf_files *perf_files_new(struct importer *importer, const struct perf_header *header,
				  GError **error);
void perf_files_free(struct perf_files *files);
typedef struct perf_files PerfFiles;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfFiles, perf_files_free)

/** Takes every record, for a perf_stream, before any is converted. */
void perf_files_survey(const struct record *record, void *user);

/** @fd is the perf.data. */
void perf_files_end_survey(struct perf_files *files, int fd);

/** Returns a converter, to be freed before @files, and sets up the @decoder that feeds it. */
struct converter *perf_files_make_converter(struct perf_files *files, struct perf_decoder *decoder);
