// The converter's provider for a perf.data: finds and verifies the files that its records name.
#pragma once

#include "capture/convert/perf/decoder.h"
#include "formats/in/common/importer.h"
#include "formats/in/perf/survey.h"

struct perf_files;

/** @fd is the perf.data. The arguments must outlast the result. */
struct perf_files *perf_files_new(struct importer *importer, const struct perf_survey *survey,
				  int fd, GError **error);
void perf_files_free(struct perf_files *files);
typedef struct perf_files PerfFiles;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfFiles, perf_files_free)

/** Returns a converter, to be freed before @files, and sets up the @decoder that feeds it. */
struct converter *perf_files_make_converter(struct perf_files *files, struct perf_decoder *decoder);
