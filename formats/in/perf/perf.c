// perf.data, as a file, a pipe's stream, or the folder that `perf record --threads` writes.
#include <inttypes.h>

#include "archive/locate/file_opener.h"
#include "base/error.h"
#include "base/os/file.h"
#include "formats/in/common/importer.h"
#include "formats/in/perf/files.h"
#include "formats/in/perf/series.h"
#include "formats/in/perf/stream.h"

/** Opens a file of a folder's recording, or returns -1. */
static int open_part(const struct input *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder->path, name, NULL);
	return file_opener_open(&local_opener, path);
}

static bool recognize(const struct input *input)
{
	if (!input->is_folder)
		return perf_has_magic(input->head, input->head_size);
	char magic[8];
	AUTO_CLOSE int fd = open_part(input, "data");
	return fd >= 0 && perf_has_magic(magic, MAX(fd_read_at(fd, magic, sizeof(magic), 0), 0));
}

static void add_source(struct importer *importer, const struct perf_survey *survey)
{
	const struct perf_header *header = survey->header;
	struct profile *profile = importer->profile;
	g_autofree char *tool = g_strjoin(" ", "perf", header->version, NULL);
	uint64_t start = header->wall_offset + header->first_sample_time;
	struct source source = {
		.start_time =
			header->wall_offset && header->first_sample_time && start < INT64_MAX / 2
				? start
				: 0,
		.host = profile_add_string(profile, header->host),
		.architecture = profile_add_string(profile, header->architecture),
		.kernel = profile_add_string(profile, header->release),
		.cpu_model = profile_add_string(profile, header->cpu_model),
		.nr_cpus = header->nr_cpus,
	};
	// The "--" before the word may be the command's own, and the word an argument.
	importer_add_source(importer, source, tool, survey->ran_command ? header->command : NULL);
}

/** Feeds the folder's data.0, data.1 and so on. */
static bool feed_parts(struct perf_stream *stream, const struct input *folder, bool big_endian,
		       GError **error)
{
	for (unsigned number = 0;; number++) {
		g_autofree char *name = g_strdup_printf("data.%u", number);
		AUTO_CLOSE int fd = open_part(folder, name);
		if (fd < 0)
			return true;
		g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fd, false, error);
		if (!mapped)
			return false;
		if (!g_mapped_file_get_length(mapped))
			continue;
		g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(mapped);
		struct cursor data = cursor_of_bytes(bytes);
		data.big_endian = big_endian;
		if (!perf_stream_feed(stream, bytes, data, error))
			return false;
	}
}

/** Feeds the records in @bytes, and those beside it if the input is a folder. */
static bool feed_all(struct perf_stream *stream, const struct input *input, GBytes *bytes,
		     const struct perf_header *header, GError **error)
{
	return perf_stream_feed(stream, bytes, header->data, error) &&
	       (!input->is_folder || feed_parts(stream, input, header->data.big_endian, error));
}

static void report_omissions(struct importer *importer, const struct perf_header *header,
			     const struct perf_stream *stream)
{
	const struct perf_decoder *decoder = stream->decoder;
	if (header->is_unfinished)
		importer_remark(
			importer,
			"perf did not finish this file, so it lists no build IDs or event names");
	if (header->is_cut)
		importer_remark(
			importer,
			"the perf.data is cut short, so samples or build IDs may be missing");
	if (header->has_successor)
		importer_remark(importer,
				"another perf.data is joined to its end, and was not read; name "
				"each file by itself");
	if (decoder->unknown + stream->unknown)
		importer_remark(importer, "records of unknown types were skipped: %" PRIu64,
				decoder->unknown + stream->unknown);
	if (decoder->malformed)
		importer_remark(importer, "malformed records were skipped: %" PRIu64,
				decoder->malformed);
	if (stream->has_hardware_trace)
		importer_remark(
			importer,
			"hardware traces are not decoded; `perf inject --itrace` makes samples "
			"of them");
	importer->profile->incomplete |= header->is_unfinished || header->is_cut ||
					 header->has_successor || stream->is_damaged ||
					 decoder->malformed;
}

static void add_span(struct importer *importer, const struct converter_counts *counts)
{
	if (counts->start_time && counts->newest_time > counts->start_time)
		importer_add_span(importer,
				  MIN(counts->newest_time - counts->start_time, INT64_MAX / 2));
}

/** @file is the input itself, or else the `data` in it. */
static bool read_file(struct importer *importer, const struct input *file, GError **error)
{
	struct profile *profile = importer->profile;
	const struct input *input = importer->input;
	g_autoptr(GBytes) bytes = input_map(file, error);
	g_autoptr(PerfHeader) header = bytes ? perf_header_read(bytes, error) : NULL;
	if (!header)
		return false;
	if (header->has_parts && !input->is_folder)
		return fail(error, ERROR_INVALID,
			    "its samples are in the files beside it: name their folder instead");

	g_auto(PerfSurvey) survey = perf_survey_start(header);
	if (!feed_all(&(struct perf_stream){ .survey = &survey }, input, bytes, header, error))
		return false;
	g_autoptr(PerfFiles) files = perf_files_new(importer, &survey, file->fd, error);
	g_autoptr(LinkQueue) links = files ? link_queue_new(error) : NULL;
	if (!links)
		return false;
	object_finder_use_queue(importer->finder, links);
	g_auto(PerfDecoder) decoder = { 0 };
	g_autoptr(Converter) converter = perf_files_make_converter(files, &decoder);
	add_source(importer, &survey);
	g_autofree uint32_t *series = perf_add_series(profile, importer->source, header);
	converter_use_profile(converter, profile, importer->source, series);

	struct perf_stream stream = { &decoder, importer->feedback, input->is_folder };
	if (!feed_all(&stream, input, bytes, header, error))
		return false;
	profile->incomplete |= file->cut;
	converter_finish(converter, 0);
	link_queue_finish(links, profile, importer->source, importer->feedback);
	add_span(importer, converter_counts(converter));
	report_omissions(importer, header, &stream);
	return true;
}

static bool read_perf(struct importer *importer, GError **error)
{
	if (!importer->input->is_folder)
		return read_file(importer, importer->input, error);
	g_autofree char *path = g_build_filename(importer->input->path, "data", NULL);
	g_autoptr(Input) file = input_open(path, error);
	return file && read_file(importer, file, error);
}

const struct import_format import_perf = {
	.name = "perf",
	.summary = "perf.data of `perf record`: a file, a pipe's stream or a folder",
	.has_side_files = true,
	.recognize = recognize,
	.read = read_perf,
};
