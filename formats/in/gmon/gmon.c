// gprof's gmon.out: histograms of the program counter, call counts and basic-block counts. It holds
// link-time addresses in the target's word size and byte order, and does not name its program.
#include <inttypes.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/in/common/importer.h"
#include "formats/in/common/symbol_list.h"
#include "formats/in/gmon/check.h"

#define HEADER_SIZE 20
#define DIMENSION_SIZE 16
#define LIBC_BIN_SIZE 4
#define UNIT 2 // gprof reckons addresses in units of this many bytes

enum tag {
	TAG_HISTOGRAM,
	TAG_ARC,
	TAG_BLOCKS
};

struct record {
	enum tag tag;
	uint64_t low, high; // a histogram's range, or an arc's call site and callee
	uint32_t count;	    // of bins, calls or blocks
	uint32_t rate;
	struct cursor items;
};

struct gmon {
	struct importer *importer;
	unsigned word_size;
	struct symbol_list *symbols; // or NULL
	struct found_binary *binary; // or NULL
	GArray *arcs;		     // of struct gmon_arc
	bool names_from_listing;
	uint32_t object;
	uint32_t tick_series, call_series;
	uint64_t nr_addresses, nr_outside;
};

static bool recognize(const struct input *input)
{
	return input->head_size >= 8 && memcmp(input->head, "gmon", 4) == 0 && !input->head[5] &&
	       !input->head[6];
}

/** Returns false at a record that makes no sense. One that is cut fails @in instead. */
static bool read_record(struct cursor *in, unsigned word_size, struct record *record)
{
	*record = (struct record){ .tag = cursor_u8(in) };
	if (record->tag == TAG_BLOCKS) {
		record->count = cursor_u32(in);
		record->items = cursor_take(in, (uint64_t)record->count * 2 * word_size);
		return true;
	}
	if (record->tag != TAG_HISTOGRAM && record->tag != TAG_ARC)
		return false;
	record->low = cursor_word(in, word_size);
	record->high = cursor_word(in, word_size);
	record->count = cursor_u32(in);
	if (record->tag == TAG_ARC)
		return true;
	record->rate = cursor_u32(in);
	const char *dimension = cursor_bytes(in, DIMENSION_SIZE);
	if (!dimension)
		return true;
	uint64_t size = (uint64_t)record->count * sizeof(uint16_t);
	record->items = cursor_take(in, MIN(size, cursor_left(in)));
	if (cursor_left(&record->items) < size)
		cursor_fail(in);
	return record->low <= record->high && g_ascii_isgraph(dimension[0]) &&
	       g_ascii_isprint(dimension[1]);
}

/** How well the records fit @word_size: whole, cut, or not at all; and then how many there are. */
static uint64_t fitness(struct cursor in, unsigned word_size)
{
	uint64_t nr_records = 0;
	for (struct record record; !cursor_at_end(&in); nr_records++) {
		if (!read_record(&in, word_size, &record))
			return nr_records;
		if (cursor_failed(&in))
			return (1ull << 62) + nr_records + (record.items.start != NULL);
	}
	return 1ull << 63;
}

static uint32_t add_frame(struct gmon *gmon, uint64_t address)
{
	struct profile *profile = gmon->importer->profile;
	struct frame frame = { .kind = FRAME_EXACT, .object = gmon->object };
	gmon->nr_addresses++;
	if (!importer_offset(gmon->importer, gmon->object, address, &frame.offset)) {
		gmon->nr_outside++;
		return importer_named_frame(gmon->importer, 0, NULL, NULL, 0);
	}
	const struct listed_symbol *listed = symbol_list_find(gmon->symbols, address);
	if (listed && gmon->names_from_listing) {
		struct symbol symbol = { .offset = frame.offset - (address - listed->address),
					 .size = listed->end - listed->address,
					 .object = gmon->object,
					 .name = profile_add_string(profile, listed->name) };
		frame.symbol = profile_add_symbol(profile, &symbol);
	}
	return profile_add_frame(profile, &frame);
}

static void add_count(struct gmon *gmon, uint32_t series, uint64_t address, int64_t count)
{
	if (count > 0)
		importer_add_count(
			gmon->importer, series,
			profile_push_frame(gmon->importer->profile, 0, add_frame(gmon, address)),
			count);
}

/** Shares a bin among the functions that it overlaps, as gprof does, but in whole ticks. */
static void add_bin(struct gmon *gmon, uint64_t low, uint64_t high, unsigned ticks)
{
	unsigned given = 0;
	for (uint64_t unit = low; given < ticks;) {
		const struct listed_symbol *symbol =
			symbol_list_find(gmon->symbols, unit * UNIT + UNIT - 1);
		uint64_t end = symbol ? MAX(symbol->end / UNIT, unit + 1) : high;
		unsigned due =
			end >= high ? ticks
				    : (unsigned)((double)ticks * (end - low) / (high - low) + 0.5);
		add_count(gmon, gmon->tick_series, MAX(unit * UNIT, symbol ? symbol->address : 0),
			  due - given);
		given = due;
		unit = end;
	}
}

static void add_histogram(struct gmon *gmon, struct record *record)
{
	uint64_t first = record->low / UNIT, nr_units = (record->high - record->low) / UNIT;
	double scale = (double)nr_units / MAX(record->count, 1);
	for (uint32_t i = 0; cursor_left(&record->items) >= sizeof(uint16_t); i++)
		add_bin(gmon, first + (uint64_t)(scale * i), first + (uint64_t)(scale * (i + 1.0)),
			cursor_u16(&record->items));
}

static void add_arc(struct gmon *gmon, const struct record *record)
{
	struct arc arc = { .calls = record->count,
			   .series = gmon->tick_series,
			   .caller = add_frame(gmon, record->low),
			   .callee = add_frame(gmon, record->high),
			   .cpu = NUMBER_UNKNOWN,
			   .has = ARC_HAS_CALLS };
	profile_add_arc(gmon->importer->profile, &arc);
	g_array_append_vals(gmon->arcs, &(struct gmon_arc){ record->low, record->high }, 1);
	// Like gprof's flat profile, this event leaves out a function's calls to itself.
	const struct listed_symbol *callee = symbol_list_find(gmon->symbols, record->high);
	if (!callee || callee != symbol_list_find(gmon->symbols, record->low))
		add_count(gmon, gmon->call_series, record->high, record->count);
}

static void add_blocks(struct gmon *gmon, struct record *record)
{
	uint32_t series = importer_add_event(gmon->importer, "executions", "count", SHAPE_FLAT,
					     SERIES_UNCOUNTED);
	while (!cursor_at_end(&record->items)) {
		uint64_t address = cursor_word(&record->items, gmon->word_size);
		add_count(gmon, series, address, cursor_word(&record->items, gmon->word_size));
	}
}

/** The first histogram, or a record of zeros. */
static struct record find_histogram(struct cursor in, unsigned word_size)
{
	struct record record;
	while (!cursor_at_end(&in) && read_record(&in, word_size, &record))
		if (record.tag == TAG_HISTOGRAM && record.items.start)
			return record;
	return (struct record){ 0 };
}

static void add_series(struct gmon *gmon, const struct record *histogram)
{
	struct importer *importer = gmon->importer;
	struct series ticks = { .frequency = histogram->rate, .shape = SHAPE_ARCS };
	importer_add_value(importer, &ticks, "ticks", "count");
	gmon->tick_series = importer_add_series(importer, ticks);
	gmon->call_series =
		importer_add_event(importer, "calls", "count", SHAPE_FLAT, SERIES_UNCOUNTED);
}

/** Other writers, such as opgprof, choose their own range and give a callee by its start. */
static bool is_from_libc(const struct gmon *gmon, const struct record *histogram)
{
	double bin_size = (double)(histogram->high - histogram->low) / MAX(histogram->count, 1);
	if (bin_size < LIBC_BIN_SIZE - 1 || bin_size > LIBC_BIN_SIZE)
		return false;
	for (unsigned i = 0; i < gmon->arcs->len; i++) {
		uint64_t callee = g_array_index(gmon->arcs, struct gmon_arc, i).callee;
		const struct listed_symbol *function = symbol_list_find(gmon->symbols, callee);
		if (!function || function->address != callee)
			return true;
	}
	return !gmon->arcs->len;
}

static bool check_code(struct gmon *gmon, GError **error)
{
	unsigned count = gmon_count_impossible_arcs(gmon->arcs, gmon->binary->fd, gmon->symbols);
	return !count ||
	       fail(error, ERROR_INVALID,
		    "%s is another build than the one that ran: %u of the %u arcs do not fit its "
		    "calls; name that build, or run this one for a new gmon.out",
		    gmon->importer->options->program, count, gmon->arcs->len);
}

static void check_symbols(struct gmon *gmon, const struct record *histogram)
{
	// The C library profiles up to the end of the program's code.
	uint64_t text_end = gmon->symbols->text_end;
	unsigned count = gmon_count_misplaced_callees(gmon->arcs, gmon->symbols);
	if (text_end && (histogram->high < text_end || histogram->high - text_end > 16))
		importer_remark(gmon->importer,
				"the histogram ends at %#" PRIx64
				" but the program's code at %#" PRIx64
				": if it is another build, the names are wrong",
				histogram->high, text_end);
	else if (count)
		importer_remark(gmon->importer,
				"%u of the %u arcs do not lead to the start of a function: if the "
				"symbols are incomplete or of another build, the names are wrong",
				count, gmon->arcs->len);
}

/** Only this shows a build that has the same calls in the same places. */
static void check_times(struct gmon *gmon)
{
	struct stat run, built;
	if (stat(gmon->importer->input->name, &run) == 0 && S_ISREG(run.st_mode) &&
	    fstat(gmon->binary->fd, &built) == 0 &&
	    (built.st_mtim.tv_sec - run.st_mtim.tv_sec
		     ?: built.st_mtim.tv_nsec - run.st_mtim.tv_nsec) > 0)
		importer_remark(gmon->importer,
				"the program is newer than the gmon.out: if it is another build "
				"than the one that ran, the names may be wrong");
}

static bool check_program(struct gmon *gmon, const struct record *histogram, GError **error)
{
	if (gmon->nr_outside > gmon->nr_addresses / 2)
		return fail(error, ERROR_INVALID,
			    "most addresses lie outside %s; is it the program?",
			    gmon->importer->options->program);
	if (is_from_libc(gmon, histogram)) {
		if (gmon->binary && !check_code(gmon, error))
			return false;
		if (gmon->symbols && gmon->symbols->symbols->len)
			check_symbols(gmon, histogram);
		importer_add_remark(gmon->importer, "ticks leave out the time in shared libraries");
	}
	if (gmon->binary)
		check_times(gmon);
	return true;
}

static bool read_records(struct gmon *gmon, struct cursor in, GError **error)
{
	struct record histogram = find_histogram(in, gmon->word_size), record;
	add_series(gmon, &histogram);
	while (!cursor_at_end(&in)) {
		size_t start = cursor_offset(&in);
		if (!read_record(&in, gmon->word_size, &record))
			return fail(error, ERROR_INVALID, "byte %zu: %s", start,
				    record.tag == TAG_HISTOGRAM
					    ? "the histogram's header is invalid"
					    : "the record's tag is not known");
		if (record.tag == TAG_HISTOGRAM)
			add_histogram(gmon, &record);
		else if (cursor_failed(&in))
			break;
		else if (record.tag == TAG_ARC)
			add_arc(gmon, &record);
		else
			add_blocks(gmon, &record);
	}
	if (!check_program(gmon, &histogram, error))
		return false;
	if (cursor_failed(&in) || gmon->importer->input->cut)
		importer_mark_cut(gmon->importer, "byte", gmon->importer->input->size);
	return true;
}

static bool add_program(struct gmon *gmon, const char *path, bool big_endian, GError **error)
{
	const struct found_binary *binary = gmon->binary = found_binary_open(path, error);
	if (!binary)
		return false;
	const struct elf_identity *identity = binary->identity;
	unsigned word_size = identity->is_64_bit ? 8 : 4;
	if (identity->big_endian != big_endian || (gmon->word_size && gmon->word_size != word_size))
		return fail(error, ERROR_INVALID,
			    "%s has another word size or byte order, so it is not the program",
			    path);
	gmon->word_size = word_size;
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	gmon->object = importer_add_binary(gmon->importer, absolute, binary, error);
	if (!gmon->symbols)
		gmon->symbols = symbol_list_from_elf(binary->fd);
	return gmon->object;
}

static bool add_names(struct gmon *gmon, bool big_endian, GError **error)
{
	struct importer *importer = gmon->importer;
	const struct import_options *options = importer->options;
	if (options->symbols) {
		g_autoptr(Input) listing = input_open(options->symbols, error);
		if (!listing || !(gmon->symbols = symbol_list_read(listing, error)))
			return false;
		if (!gmon->symbols->symbols->len)
			return fail(error, ERROR_INVALID, "%s lists no function", listing->name);
		gmon->names_from_listing = true;
	}
	if (options->program)
		return add_program(gmon, options->program, big_endian, error);
	if (!options->symbols)
		feedback_note(importer->feedback,
			      "%s does not name its program, so functions have no names; use "
			      "`opar import --program FILE` or `--symbols LISTING`",
			      importer->input->name);
	struct object object = { .kind = OBJECT_FILE,
				 .path = profile_add_string(importer->profile, "[program]") };
	gmon->object = profile_add_object(importer->profile, &object);
	return true;
}

static bool read_gmon(struct importer *importer, GError **error)
{
	struct cursor in = importer->data;
	in.big_endian = !importer->input->head[4];
	cursor_bytes(&in, strlen("gmon"));
	uint32_t version = cursor_u32(&in);
	if (version != 1)
		return fail(error, ERROR_UNSUPPORTED, "byte 4: version %#x is not known", version);
	if (!cursor_bytes(&in, HEADER_SIZE - cursor_offset(&in)))
		return cursor_set_error(&in, error, "it ends within its header");

	const char *program = importer->options->program;
	importer_add_source(importer, (struct source){ 0 }, "gprof",
			    program ? text_base_name(program) : NULL);
	uint64_t narrow = fitness(in, 4), wide = fitness(in, 8);
	g_autoptr(GArray) arcs = g_array_new(false, false, sizeof(struct gmon_arc));
	struct gmon gmon = { importer, .arcs = arcs,
			     .word_size = narrow == wide  ? 0
					  : narrow > wide ? 4
							  : 8 };
	bool ok = add_names(&gmon, in.big_endian, error);
	gmon.word_size = gmon.word_size ?: 8;
	ok = ok && read_records(&gmon, in, error);
	g_clear_pointer(&gmon.symbols, symbol_list_free);
	g_clear_pointer(&gmon.binary, found_binary_free);
	return ok;
}

const struct import_format import_gmon = {
	.name = "gmon",
	.summary = "gprof's gmon.out, with --program or --symbols",
	.recognize = recognize,
	.read = read_gmon,
};
