// SystemTap's backtraces, leaf first, each with a count on a line of its own. A frame is one of
//    0xffffffff8103ce3b : name+0xb/0x10 at file.c:12 [module] (inexact)
//    0x7f3a2c0d1e40 [module+0x1e40/0x3000]
//   name+0xb [module]
// where the place, the module and the remark are optional.
#include <inttypes.h>

#include "base/error.h"
#include "base/hash.h"
#include "formats/in/common/importer.h"

/** What the file has at its ends and in all, from which the meaning of its counts follows. */
struct outline {
	uint64_t first_line, last_line; // of a count that no frame precedes, or follows; or 0
	int64_t first, last;
	int64_t sum; // of all counts, at most 2^63 - 1
	uint64_t nr_counts;
	bool starts_with_two_counts, ends_in_two_counts;
};

struct systemtap {
	struct importer *importer;
	const struct line_reader *lines;
	enum count_place place; // unknown if there are none: each backtrace is then one hit
	uint64_t total_line;	// of a count that is the total of the others, or 0
	uint64_t nr_frameless;	// counts without a backtrace
	uint32_t series;
	GArray *frames;	    // of the backtrace being read
	int64_t pending;    // its count, or NUMBER_UNKNOWN
	GHashTable *probes; // the lines, at a function's entry, with which backtraces have begun
	uint64_t nr_skipped, first_skipped;
	bool inexact, in_guesses; // some frame is marked as inexact; the last one is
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
	g_auto(LineReader) lines = line_reader_of_head(input);
	struct printed_frame frame;
	while (line_reader_next(&lines))
		if (!lines.unterminated && parse_frame(lines.line, &frame))
			return true;
	return false;
}

static struct outline find_outline(struct line_reader *lines)
{
	struct outline outline = { 0 };
	struct printed_frame frame;
	bool any_frame = false;
	while (line_reader_next(lines)) {
		int64_t count;
		if (parse_count(lines->line, &count)) {
			outline.last = count;
			outline.starts_with_two_counts |= outline.nr_counts && !any_frame;
			outline.ends_in_two_counts = outline.last_line;
			if (!outline.nr_counts++ && !any_frame) {
				outline.first_line = lines->number;
				outline.first = outline.last;
			}
			outline.last_line = lines->number;
			outline.sum += MIN(outline.last, INT64_MAX - outline.sum);
		} else if (parse_frame(lines->line, &frame)) {
			any_frame = true;
			outline.ends_in_two_counts = false;
			outline.last_line = 0;
		}
	}
	line_reader_rewind(lines);
	return outline;
}

/** With a count at both ends, one of the two is a total or belongs to an empty backtrace. */
static bool choose_place(struct systemtap *stap, const struct outline *outline, GError **error)
{
	struct importer *importer = stap->importer;
	bool first_is_total =
		outline->first_line && outline->first == outline->sum - outline->first;
	bool last_is_total = outline->last_line && outline->last == outline->sum - outline->last;
	stap->place = importer->options->count_place;
	if (stap->place)
		return true;
	if (outline->first_line && outline->last_line && !first_is_total && !last_is_total)
		return fail(error, ERROR_INVALID,
			    "it is ambiguous, since counts stand both before the first backtrace, "
			    "at line %" PRIu64 ", and after the last, at line %" PRIu64
			    "; give --counts=before or --counts=after",
			    outline->first_line, outline->last_line);
	bool is_before = outline->first_line && (!outline->last_line || last_is_total);
	stap->place = is_before ? COUNT_BEFORE : COUNT_AFTER;
	if (is_before)
		importer_remark(importer, "each count was taken for the backtrace after it; if "
					  "that is wrong, give --counts=after");
	return true;
}

/** A script that prints only its top backtraces has a total that is above their sum. */
static void find_total(struct systemtap *stap, const struct outline *outline)
{
	bool is_before = stap->place == COUNT_BEFORE;
	bool first_is_alone =
		outline->first_line && (!is_before || outline->starts_with_two_counts);
	bool last_is_alone = outline->last_line && (is_before || outline->ends_in_two_counts);
	int64_t total;
	if (first_is_alone && outline->first == outline->sum - outline->first) {
		stap->total_line = outline->first_line;
		total = outline->first;
	} else if (last_is_alone && outline->last >= outline->sum - outline->last) {
		stap->total_line = outline->last_line;
		total = outline->last;
	} else {
		return;
	}
	importer_remark(stap->importer,
			"the %" PRId64 " at line %" PRIu64
			" was taken for a total and left out; the other counts add up to %" PRId64,
			total, stap->total_line, outline->sum - total);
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
	if (count == NUMBER_UNKNOWN && stap->frames->len)
		return fail(error, ERROR_INVALID, "the first backtrace has no count before it");
	if (count != NUMBER_UNKNOWN)
		importer_add_count(stap->importer, stap->series, stack, count);
	stap->nr_frameless += count > 0 && !stap->frames->len;
	g_array_set_size(stap->frames, 0);
	return true;
}

static bool end_hit(struct systemtap *stap, GError **error)
{
	return stap->place || !stap->frames->len || end_backtrace(stap, 1, error);
}

/** A function probe can print one backtrace right after another. Its own line parts them. */
static bool part_at_probe(struct systemtap *stap, const char *line, GError **error)
{
	if (stap->place || !strstr(line, "+0x0/"))
		return true;
	if (!stap->frames->len)
		g_hash_table_add(stap->probes, g_strdup(line));
	return !g_hash_table_contains(stap->probes, line) || end_hit(stap, error);
}

/** SystemTap guesses callers from words on the stack. A frame of ours shows where that begins. */
static void add_frame(struct systemtap *stap, const struct printed_frame *frame)
{
	struct importer *importer = stap->importer;
	if (frame->inexact && !stap->in_guesses && stap->frames->len) {
		uint32_t mark = importer_named_frame(importer, 0, "[inexact callers]", NULL, 0);
		g_array_append_val(stap->frames, mark);
	}
	uint32_t id = importer_named_frame(importer, add_module(importer, frame->module),
					   frame->name, frame->file, frame->line);
	g_array_append_val(stap->frames, id);
	stap->in_guesses = frame->inexact;
	stap->inexact |= frame->inexact;
}

static bool take_line(void *user, char *line, GError **error)
{
	struct systemtap *stap = user;
	int64_t count;
	if (parse_count(line, &count)) {
		if (stap->lines->number == stap->total_line)
			return true;
		int64_t ended = stap->place == COUNT_BEFORE ? stap->pending : count;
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
		add_frame(stap, &frame);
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
	if (!stap->place)
		importer_remark(
			stap->importer,
			"there are no counts, so each backtrace counts once; those with no line "
			"between them may have been joined");
	if (stap->nr_frameless)
		importer_remark(stap->importer,
				"%" PRIu64 " counts have no backtrace, and were kept without one",
				stap->nr_frameless);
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
	g_autoptr(GHashTable) probes = string_set_new();
	struct systemtap stap = {
		.importer = importer,
		.lines = lines,
		.series = importer_add_event(importer, "samples", "count", SHAPE_STACKS, 0),
		.frames = frames,
		.probes = probes,
		.pending = NUMBER_UNKNOWN,
	};
	struct outline outline = find_outline(lines);
	if (outline.nr_counts && !choose_place(&stap, &outline, error))
		return false;
	find_total(&stap, &outline);
	if (!line_reader_each(lines, take_line, &stap, error))
		return false;
	if (stap.place == COUNT_AFTER && frames->len)
		lines->cut = true;
	bool has_rest = frames->len || stap.place == COUNT_BEFORE;
	if (has_rest && !lines->cut && !end_backtrace(&stap, stap.place ? stap.pending : 1, error))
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
