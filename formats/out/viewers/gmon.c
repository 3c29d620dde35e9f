#include "formats/out/viewers/gmon.h"

#include <elf.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "archive/model/blobs.h"
#include "base/error.h"
#include "formats/out/export.h"

#define GMON_VERSION 1
#define SPARE_SIZE 12
#define DIMENSION_SIZE 15
#define LEAST_BIN_SIZE 2 // gprof's own unit of address
#define MOST_BINS (32 * MIB)

enum {
	TAG_HISTOGRAM,
	TAG_ARC
};

struct bin {
	uint64_t address;
	const struct op_symbol *symbol;
	int64_t samples;
};

struct gmon {
	const struct op_report *report;
	FILE *out;
	uint32_t object;
	unsigned word_size;
	bool big_endian;
	const struct event *event;
	bool by_weight; // what the report calls samples are amounts in the event's unit
	uint64_t bin_size;
	GArray *bins; // those with samples, by address
};

/** How a number of samples is told in a bin's 16 bits. */
struct scale {
	double per_sample;
	uint32_t rate;
	char dimension[DIMENSION_SIZE + 1];
	char abbreviation;
};

static void put(const struct gmon *gmon, uint64_t value, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		putc((value >> 8 * (gmon->big_endian ? size - 1 - i : i)) & 0xff, gmon->out);
}

static bool has_addresses(const struct op_report *report, const struct op_row *row)
{
	const struct profile *profile = report->analysis->profile;
	uint32_t kind = profile_object(profile, row->symbol->object)->kind;
	return row->details &&
	       (kind == OBJECT_FILE || kind == OBJECT_KERNEL || kind == OBJECT_MODULE) &&
	       profile_frame(profile, g_array_index(row->details, struct op_detail, 0).frame)
			       ->kind != FRAME_NAMED;
}

/** The profiled program comes first, then other applications, then libraries; each by weight. */
static uint32_t choose_object(const struct op_report *report)
{
	uint32_t nr_objects = profile_len(report->analysis->profile, TABLE_OBJECT), best = 0;
	struct standing {
		int rank;
		double samples;
	};
	g_autofree struct standing *all = g_new0(struct standing, nr_objects);
	for (unsigned i = 0; i < report->rows->len; i++) {
		const struct op_row *row = report->rows->pdata[i];
		const struct op_owner *owner = row->module->owner;
		if (!has_addresses(report, row) || !op_counts_get(row->counts, 0))
			continue;
		struct standing *its = &all[row->symbol->object];
		its->rank =
			MAX(its->rank, row->module->image == owner->app ? 2 + owner->is_target : 1);
		its->samples += op_counts_get(row->counts, 0);
	}
	for (uint32_t id = 1; id < nr_objects; id++)
		if (all[id].rank > all[best].rank ||
		    (all[id].rank == all[best].rank && all[id].samples > all[best].samples))
			best = id;
	return best;
}

static bool keep_ident(const void *data, size_t size, void *ident, GError **error)
{
	memcpy(ident, data, MIN(size, EI_NIDENT));
	return fail(error, ERROR_LIMIT, "the first part is enough");
}

/** Readers take the width and order of numbers from the binary, so they must be the binary's. */
static void find_layout(struct gmon *gmon)
{
	const struct analysis *analysis = gmon->report->analysis;
	const struct object_facts *facts = object_facts_at(analysis->objects, gmon->object);
	const struct link *link =
		object_facts_link(facts, ROLE_BINARY) ?: object_facts_link(facts, ROLE_DEBUGINFO);
	uint8_t ident[EI_NIDENT] = { 0 };
	g_autoptr(GError) stopped = NULL;
	if (link)
		blob_stream(analysis->profile, link->blob, keep_ident, ident, &stopped);
	uint32_t machine = facts->verdict.machine;
	bool narrow = link ? ident[EI_CLASS] == ELFCLASS32
			   : machine == EM_386 || machine == EM_ARM || machine == EM_PPC;
	gmon->word_size = narrow ? 4 : 8;
	gmon->big_endian =
		link ? ident[EI_DATA] == ELFDATA2MSB : machine == EM_S390 || machine == EM_PPC;
	if (!facts->segments->len)
		feedback_note(analysis->feedback,
			      "the binary of %s is missing, so offsets stand for its addresses and "
			      "may not fit it",
			      analysis_text(analysis,
					    profile_object(analysis->profile, gmon->object)->path));
}

static void add_row(struct gmon *gmon, const struct op_row *row)
{
	const struct op_symbol *symbol = row->symbol;
	for (unsigned i = 0; i < row->details->len; i++) {
		const struct op_detail *detail = &g_array_index(row->details, struct op_detail, i);
		struct bin bin = { op_frame_address(gmon->report->analysis, detail->frame), symbol,
				   detail->samples };
		// gprof gives a bin that two functions share to the second.
		uint64_t end = symbol->address + symbol->size;
		if (symbol->size > 1 && end % LEAST_BIN_SIZE && bin.address == end - 1)
			bin.address--;
		if (detail->class == 0 && bin.samples > 0)
			g_array_append_val(gmon->bins, bin);
	}
}

static int compare_bins(const void *left, const void *right)
{
	const struct bin *a = left, *b = right;
	return (a->address > b->address) - (a->address < b->address);
}

static void fill_bins(struct gmon *gmon)
{
	const GPtrArray *rows = gmon->report->rows;
	for (unsigned i = 0; i < rows->len; i++) {
		const struct op_row *row = rows->pdata[i];
		if (row->symbol->object == gmon->object && has_addresses(gmon->report, row))
			add_row(gmon, row);
	}
	if (!gmon->bins->len)
		return;
	g_array_sort(gmon->bins, compare_bins);

	struct bin *bins = (struct bin *)gmon->bins->data;
	uint64_t span = bins[gmon->bins->len - 1].address - bins[0].address;
	for (gmon->bin_size = LEAST_BIN_SIZE; span / gmon->bin_size >= MOST_BINS;)
		gmon->bin_size *= 2;
	unsigned kept = 0;
	for (unsigned i = 0; i < gmon->bins->len; i++) {
		bins[i].address -= bins[i].address % gmon->bin_size;
		if (kept && bins[kept - 1].address == bins[i].address)
			bins[kept - 1].samples +=
				MIN(bins[i].samples, INT64_MAX - bins[kept - 1].samples);
		else
			bins[kept++] = bins[i];
	}
	g_array_set_size(gmon->bins, kept);
}

static const char *unit_of(const struct gmon *gmon)
{
	if (!gmon->by_weight)
		return "samples";
	return g_str_equal(gmon->event->unit, "count") ? gmon->event->name : gmon->event->unit;
}

static struct scale choose_scale(const struct gmon *gmon, bool in_seconds)
{
	const struct event *event = gmon->event;
	double fullest = 0;
	for (unsigned i = 0; i < gmon->bins->len; i++)
		fullest = fmax(fullest, g_array_index(gmon->bins, struct bin, i).samples);
	// One less than fits, for what rounding carries from bin to bin.
	double room = (UINT16_MAX - 1) / fullest;

	if (in_seconds && strcmp(event->unit, "nanoseconds") == 0 && event->total.weight > 0 &&
	    (gmon->by_weight || event->total.samples > 0)) {
		double period =
			gmon->by_weight ? 1e-9 : 1e-9 * event->total.weight / event->total.samples;
		double rate = fmin(CLAMP(round(1 / period), 1, INT32_MAX), floor(room / period));
		if (rate >= 1)
			return (struct scale){ rate * period, rate, "seconds", 's' };
	}
	// The rate is a whole number, so only the unit's name can say that a count is several
	// samples.
	struct scale scale = { 1, 1, .abbreviation = '1' };
	const char *unit = unit_of(gmon);
	g_autofree char *word =
		g_strcanon(g_strdup(unit), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-:", '_');
	g_strlcpy(scale.dimension, word, sizeof(scale.dimension));
	int power = ceil(-log10(room));
	if (power > 0) {
		scale.per_sample = pow(10, -power);
		snprintf(scale.dimension, sizeof(scale.dimension), "%.10s*1e%d", word, power % 100);
		feedback_note(gmon->report->analysis->feedback,
			      "so that no bin overflows, each count stands for 1e%d %s", power,
			      unit);
	}
	return scale;
}

static void put_empty_bins(const struct gmon *gmon, uint64_t count)
{
	static const uint16_t zeros[4096];
	for (size_t part; (part = MIN(count, G_N_ELEMENTS(zeros))); count -= part)
		fwrite(zeros, sizeof(*zeros), part, gmon->out);
}

static void write_histogram(const struct gmon *gmon, const struct scale *scale)
{
	const struct bin *bins = (struct bin *)gmon->bins->data;
	uint64_t low = bins[0].address, last = bins[gmon->bins->len - 1].address;
	put(gmon, TAG_HISTOGRAM, 1);
	put(gmon, low, gmon->word_size);
	put(gmon, last + gmon->bin_size, gmon->word_size);
	put(gmon, (last - low) / gmon->bin_size + 1, 4);
	put(gmon, scale->rate, 4);
	fwrite(scale->dimension, 1, DIMENSION_SIZE, gmon->out);
	putc(scale->abbreviation, gmon->out);

	// What rounding leaves is carried along a function, so that its sum stays right.
	double carry = 0, sum = 0;
	for (unsigned i = 0; i < gmon->bins->len; i++) {
		if (i)
			put_empty_bins(
				gmon, (bins[i].address - bins[i - 1].address) / gmon->bin_size - 1);
		if (i && bins[i].symbol != bins[i - 1].symbol)
			carry = sum = 0;
		double exact = bins[i].samples * scale->per_sample + carry;
		double count = floor(exact + 0.5);
		bool is_last = i + 1 == gmon->bins->len || bins[i + 1].symbol != bins[i].symbol;
		// However light, a function that was sampled keeps its row.
		if (is_last && !sum && !count)
			count = 1;
		sum += count;
		carry = exact - count;
		put(gmon, count, 2);
	}
}

static void write_arcs(const struct gmon *gmon)
{
	const struct analysis *analysis = gmon->report->analysis;
	// gprof shares out time by the arcs' counts. Weights would overflow them, so those of
	// stacks are told in samples of the mean weight.
	struct cost all = gmon->event->total;
	double mean = gmon->by_weight && gmon->event->shape == SHAPE_STACKS && all.weight > 0
			      ? (double)all.weight / CLAMP(all.samples, 1, INT32_MAX)
			      : 1;
	for (unsigned i = 0; i < gmon->report->calls->len; i++) {
		const struct op_call *call = &g_array_index(gmon->report->calls, struct op_call, i);
		const struct op_symbol *caller = call->caller->symbol,
				       *callee = call->callee->symbol;
		if (call->class != 0 || call->samples <= 0 || caller->object != gmon->object ||
		    callee->object != gmon->object || !callee->size)
			continue;
		// A call that does not return leaves an address just past its function.
		uint64_t from = op_frame_address(analysis, call->site);
		if (caller->size && from - caller->address >= caller->size)
			from = caller->address + caller->size - 1;
		put(gmon, TAG_ARC, 1);
		put(gmon, from, gmon->word_size);
		put(gmon, callee->address, gmon->word_size);
		put(gmon, CLAMP(round(call->samples / mean), 1, INT32_MAX), 4);
	}
}

static void note_other_images(const struct gmon *gmon)
{
	const struct analysis *analysis = gmon->report->analysis;
	double held = 0, all = op_counts_get(gmon->report->counts, 0);
	for (unsigned i = 0; i < gmon->bins->len; i++)
		held += g_array_index(gmon->bins, struct bin, i).samples;
	if (held < all)
		feedback_note(analysis->feedback,
			      "a gmon file holds one image: this one is for %s, with %.0f of the "
			      "%.0f %s",
			      analysis_text(analysis,
					    profile_object(analysis->profile, gmon->object)->path),
			      held, all, unit_of(gmon));
}

bool gmon_write(const struct op_report *report, bool in_seconds, FILE *out, GError **error)
{
	g_autoptr(GArray) bins = g_array_new(false, false, sizeof(struct bin));
	struct gmon gmon = { report, out, choose_object(report), .bins = bins };
	if (gmon.object)
		fill_bins(&gmon);
	if (!bins->len)
		return fail(
			error, ERROR_UNSUPPORTED,
			"a gmon file needs samples at addresses in a binary, and none is selected");
	uint32_t event = op_report_setup(report, op_report_class(report, 0)->setup)->event;
	gmon.event = &report->analysis->events[event];
	gmon.by_weight = op_counts_weight(&report->options, event);
	find_layout(&gmon);
	note_other_images(&gmon);

	fputs("gmon", out);
	put(&gmon, GMON_VERSION, 4);
	fwrite((const char[SPARE_SIZE]){ 0 }, 1, SPARE_SIZE, out);
	struct scale scale = choose_scale(&gmon, in_seconds);
	write_histogram(&gmon, &scale);
	write_arcs(&gmon);
	return true;
}

static bool write_export(const struct analysis *analysis, const struct export_options *options,
			 FILE *out, GError **error)
{
	g_autoptr(OpReport) report =
		op_report_build(analysis, &(struct op_options){ GMON_ARRANGEMENT,
								.by_weight = options->by_weight });
	return gmon_write(report, true, out, error);
}

const struct export_format export_gmon = {
	.name = "gmon",
	.summary = "gmon.out of one binary, for gprof and Eclipse",
	.flags = EXPORT_BINARY | EXPORT_ONE_EVENT,
	.heeds = EXPORT_MEASURE,
	.write = write_export,
};
