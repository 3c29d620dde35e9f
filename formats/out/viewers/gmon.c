#include "formats/out/viewers/gmon.h"

#include <elf.h>
#include <math.h>
#include <string.h>

#include "archive/model/blobs.h"
#include "base/error.h"
#include "formats/out/export.h"

#define GMON_VERSION 1
#define SPARE_SIZE 12
#define DIMENSION_SIZE 15

enum {
	TAG_HISTOGRAM,
	TAG_ARC
};

struct gmon {
	const struct histogram *view;
	FILE *out;
	unsigned word_size;
	bool big_endian;
	const struct event *event;
	bool by_weight; // what the report calls samples are amounts in the event's unit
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

static bool keep_ident(const void *data, size_t size, void *ident, GError **error)
{
	memcpy(ident, data, MIN(size, EI_NIDENT));
	return fail(error, ERROR_LIMIT, "the first part is enough");
}

/** Readers take the width and order of numbers from the binary, so they must be the binary's. */
static void find_layout(struct gmon *gmon)
{
	const struct analysis *analysis = gmon->view->report->analysis;
	const struct object_facts *facts = object_facts_at(analysis->objects, gmon->view->object);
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
		feedback_note(
			analysis->feedback,
			"the binary of %s is missing, so offsets stand for its addresses and "
			"may not fit it",
			analysis_text(analysis,
				      profile_object(analysis->profile, gmon->view->object)->path));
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
	for (unsigned i = 0; i < gmon->view->bins->len; i++)
		fullest = fmax(fullest, g_array_index(gmon->view->bins, struct bin, i).samples);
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
		feedback_note(gmon->view->report->analysis->feedback,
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
	const struct bin *bins = (struct bin *)gmon->view->bins->data;
	uint64_t low = bins[0].address, last = bins[gmon->view->bins->len - 1].address;
	put(gmon, TAG_HISTOGRAM, 1);
	put(gmon, low, gmon->word_size);
	put(gmon, last + gmon->view->bin_size, gmon->word_size);
	put(gmon, (last - low) / gmon->view->bin_size + 1, 4);
	put(gmon, scale->rate, 4);
	fwrite(scale->dimension, 1, DIMENSION_SIZE, gmon->out);
	putc(scale->abbreviation, gmon->out);

	// What rounding leaves is carried along a function, so that its sum stays right.
	double carry = 0, sum = 0;
	for (unsigned i = 0; i < gmon->view->bins->len; i++) {
		if (i)
			put_empty_bins(
				gmon,
				(bins[i].address - bins[i - 1].address) / gmon->view->bin_size - 1);
		if (i && bins[i].symbol != bins[i - 1].symbol)
			carry = sum = 0;
		double exact = bins[i].samples * scale->per_sample + carry;
		double count = floor(exact + 0.5);
		bool is_last =
			i + 1 == gmon->view->bins->len || bins[i + 1].symbol != bins[i].symbol;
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
	// gprof shares out time by the arcs' counts. Weights would overflow them, so those of
	// stacks are told in samples of the mean weight.
	struct cost all = gmon->event->total;
	double mean = gmon->by_weight && gmon->event->shape == SHAPE_STACKS && all.weight > 0
			      ? (double)all.weight / CLAMP(all.samples, 1, INT32_MAX)
			      : 1;
	for (unsigned i = 0; i < gmon->view->arcs->len; i++) {
		const struct histogram_arc *arc =
			&g_array_index(gmon->view->arcs, struct histogram_arc, i);
		put(gmon, TAG_ARC, 1);
		put(gmon, arc->from, gmon->word_size);
		put(gmon, arc->to, gmon->word_size);
		put(gmon, CLAMP(round(arc->samples / mean), 1, INT32_MAX), 4);
	}
}

static void note_other_images(const struct gmon *gmon)
{
	const struct analysis *analysis = gmon->view->report->analysis;
	double held = 0, all = app_counts_get(gmon->view->report->counts, 0);
	for (unsigned i = 0; i < gmon->view->bins->len; i++)
		held += g_array_index(gmon->view->bins, struct bin, i).samples;
	if (held < all)
		feedback_note(
			analysis->feedback,
			"a gmon file holds one image: this one is for %s, with %.0f of the "
			"%.0f %s",
			analysis_text(analysis,
				      profile_object(analysis->profile, gmon->view->object)->path),
			held, all, unit_of(gmon));
}

bool gmon_write(const struct app_report *report, bool in_seconds, FILE *out, GError **error)
{
	g_auto(Histogram) histogram = histogram_build(report);
	struct gmon gmon = { &histogram, out };
	if (!histogram.bins->len)
		return fail(
			error, ERROR_UNSUPPORTED,
			"a gmon file needs samples at addresses in a binary, and none is selected");
	uint32_t event = app_report_setup(report, app_report_class(report, 0)->setup)->event;
	gmon.event = &report->analysis->events[event];
	gmon.by_weight = app_counts_weight(&report->options, event);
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
	g_autoptr(AppReport) report = app_report_build(
		analysis,
		&(struct app_options){ HISTOGRAM_ARRANGEMENT, .by_weight = options->by_weight });
	return gmon_write(report, true, out, error);
}

const struct export_format export_gmon = {
	.name = "gmon",
	.summary = "gmon.out of one binary, for gprof and Eclipse",
	.flags = EXPORT_BINARY | EXPORT_ONE_EVENT,
	.heeds = EXPORT_MEASURE,
	.write = write_export,
};
