// SystemTap's backtraces, leaf first, each with a count on a line of its own. A frame is one of
//    0xffffffff8103ce3b : name+0xb/0x10 at file.c:12 [module] (inexact)
//    0x7f3a2c0d1e40 [module+0x1e40/0x3000]
//   name+0xb [module]
// where the place, the module and the remark are optional.
#include <inttypes.h>

#include "base/error.h"
#include "base/hash.h"
#include "formats/in/importer.h"

enum layout {
	COUNT_AFTER,
	COUNT_BEFORE,
	NO_COUNTS, // each backtrace is one hit, and any other line ends it
};

struct systemtap {
	struct importer *importer;
	const struct line_reader *lines;
	enum layout layout;
	uint32_t series;
	GArray *frames;	    // of the backtrace being read
	int64_t pending;    // its count, or NUMBER_UNKNOWN
	GHashTable *probes; // the lines, at a function's entry, with which backtraces have begun
	uint64_t nr_skipped, first_skipped;
	bool inexact;
};

struct printed_frame {
	char *name, *module, *file;
	uint32_t line;
	bool inexact;
};

/** Cuts a final "+0x1f" or "+0x1f/0x40" off @text. */
static bool split_offset(char *text)
{
	char *plus = strrchr(text, '+'), *at = plus;
	uint64_t unused;
	if (!plus || !scan_prefix(&at, "+0x") || !scan_digits(&at, 16, &unused))
		return false;
	if ((scan_prefix(&at, "/0x") && !scan_digits(&at, 16, &unused)) || *at)
		return false;
	*plus = '\0';
	return true;
}

static void split_module(char *text, struct printed_frame *frame)
{
	char *bracket = strstr(text, " [");
	if (!bracket || !g_str_has_suffix(bracket, "]"))
		return;
	bracket[strlen(bracket) - 1] = '\0';
	*bracket = '\0';
	frame->module = bracket + 2;
	split_offset(frame->module);
}

static bool parse_frame(char *line, struct printed_frame *frame)
{
	*frame = (struct printed_frame){ .inexact = g_str_has_suffix(line, " (inexact)") };
	if (frame->inexact)
		line[strlen(line) - strlen(" (inexact)")] = '\0';
	char *at = skip_spaces(line);
	if (!scan_prefix(&at, "Returning from:"))
		scan_prefix(&at, "Returning to  :");
	at = skip_spaces(at);

	uint64_t address;
	bool has_address = scan_prefix(&at, "0x");
	if (has_address && !scan_digits(&at, 16, &address))
		return false;
	split_module(at, frame);
	char *place = strstr(at, " at ");
	if (place) {
		*place = '\0';
		frame->file = place + strlen(" at ");
		frame->line = split_line_number(frame->file);
		if (!frame->module)
			split_module(at, frame);
	}
	if (has_address && !scan_prefix(&at, " : "))
		return !*at;
	frame->name = at;
	// Scripts print other text too, so without an address only a plain symbol will do.
	return split_offset(at) && (has_address || !strpbrk(at, " ;"));
}

static bool recognize(const struct input *input)
{
	g_auto(LineReader) lines = { 0 };
	line_reader_open_head(&lines, input);
	struct printed_frame frame;
	while (line_reader_next(&lines))
		if (!lines.unterminated && parse_frame(lines.line, &frame))
			return true;
	return false;
}

static enum layout find_layout(struct line_reader *lines)
{
	bool any_count = false, any_frame = false, starts_with_count = false,
	     ends_with_count = false;
	struct printed_frame frame;
	int64_t count;
	while (line_reader_next(lines)) {
		if (parse_count(lines->line, &count)) {
			starts_with_count = starts_with_count || !any_frame;
			any_count = ends_with_count = true;
		} else if (parse_frame(lines->line, &frame)) {
			any_frame = true;
			ends_with_count = false;
		}
	}
	line_reader_rewind(lines);
	if (!any_count)
		return NO_COUNTS;
	return starts_with_count && !ends_with_count ? COUNT_BEFORE : COUNT_AFTER;
}

static uint32_t add_module(struct importer *importer, const char *module)
{
	if (!module)
		return 0;
	// Kernel modules are printed by their bare names, and programs with their paths.
	return importer_add_object(importer, g_str_equal(module, "kernel") ? "[kernel]" : module,
				   NULL);
}

static bool end_backtrace(struct systemtap *stap, int64_t count, GError **error)
{
	uint32_t stack;
	if (!importer_add_stack(stap->importer, stap->frames, &stack, error))
		return false;
	if (count != NUMBER_UNKNOWN)
		importer_add_count(stap->importer, stap->series, stack, count);
	g_array_set_size(stap->frames, 0);
	return true;
}

static bool end_hit(struct systemtap *stap, GError **error)
{
	return stap->layout != NO_COUNTS || !stap->frames->len || end_backtrace(stap, 1, error);
}

/** A function probe can print one backtrace right after another. Its own line parts them. */
static bool part_at_probe(struct systemtap *stap, const char *line, GError **error)
{
	if (stap->layout != NO_COUNTS || !strstr(line, "+0x0/"))
		return true;
	if (!stap->frames->len)
		g_hash_table_add(stap->probes, g_strdup(line));
	return !g_hash_table_contains(stap->probes, line) || end_hit(stap, error);
}

static bool take_line(void *user, char *line, GError **error)
{
	struct systemtap *stap = user;
	int64_t count;
	if (parse_count(line, &count)) {
		int64_t ended = stap->layout == COUNT_BEFORE ? stap->pending : count;
		stap->pending = count;
		return end_backtrace(stap, ended, error);
	}
	if (stap->lines->after_blank && !end_hit(stap, error))
		return false;
	line = skip_spaces(line);
	if (!line[strspn(line, "-.,0123456789")] && strpbrk(line, "0123456789"))
		return fail(error, ERROR_INVALID, "the count is not a whole number from 0 to 2^63");

	if (!part_at_probe(stap, line, error))
		return false;
	bool has_address = g_str_has_prefix(line, "0x");
	struct printed_frame frame;
	if (parse_frame(line, &frame)) {
		uint32_t id = importer_named_frame(stap->importer,
						   add_module(stap->importer, frame.module),
						   frame.name, frame.file, frame.line);
		g_array_append_val(stap->frames, id);
		stap->inexact = stap->inexact || frame.inexact;
		return true;
	}
	if (has_address || stap->lines->unterminated)
		return fail(error, ERROR_INVALID,
			    "expected a frame such as '0x4005d0 : name+0x10/0x40 [module]'");
	if (!stap->nr_skipped++)
		stap->first_skipped = stap->lines->number;
	return end_hit(stap, error);
}

static void explain(const struct systemtap *stap)
{
	if (stap->layout == NO_COUNTS)
		importer_remark(
			stap->importer,
			"there are no counts, so each backtrace counts once; those with no line "
			"between them may have been joined");
	if (stap->layout == COUNT_BEFORE)
		importer_remark(stap->importer, "each count was taken for the backtrace after it");
	if (stap->inexact)
		importer_remark(stap->importer,
				"SystemTap guessed some callers, marked as inexact");
	if (stap->nr_skipped)
		feedback_note(stap->importer->feedback,
			      "%s: skipped %" PRIu64 " lines that are neither frames nor counts, "
			      "the first at line %" PRIu64,
			      stap->importer->input->name, stap->nr_skipped, stap->first_skipped);
}

static bool read_systemtap(struct importer *importer, GError **error)
{
	struct line_reader *lines = importer_open_lines(importer);
	importer_add_source(importer, (struct source){ 0 }, "systemtap", NULL);
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GHashTable) probes =
		g_hash_table_new_full(hash_string, g_str_equal, g_free, NULL);
	struct systemtap stap = {
		.importer = importer,
		.lines = lines,
		.layout = find_layout(lines),
		.series = importer_add_event(importer, "samples", "count", SHAPE_STACKS, 0),
		.frames = frames,
		.probes = probes,
		.pending = NUMBER_UNKNOWN,
	};
	if (!line_reader_each(lines, take_line, &stap, error))
		return false;
	if (stap.layout == COUNT_AFTER && frames->len)
		lines->cut = true;
	if (frames->len && !lines->cut &&
	    !end_backtrace(&stap, stap.layout == NO_COUNTS ? 1 : stap.pending, error))
		return false;
	explain(&stap);
	importer_check_ending(importer);
	return true;
}

const struct import_format import_systemtap = {
	.name = "systemtap",
	.summary = "SystemTap's backtraces with their counts",
	.recognize = recognize,
	.read = read_systemtap,
};
