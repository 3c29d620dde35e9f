// The reports by symbol: plain, with details, with callers and callees, and differential.
#include <string.h>

#include "analyze/oprofile/difference.h"
#include "base/hash.h"
#include "formats/out/encoders/scalars.h"
#include "formats/out/oprofile/text.h"

#define RULE "-------------------------------------------------------------------------------\n"

enum {
	WIDTH_ADDRESS = 9,
	WIDTH_WIDE_ADDRESS = 17,
	WIDTH_SAMPLES = 9,
	WIDTH_SUM = 14,
	WIDTH_PERCENT = 9,
	WIDTH_SUM_PERCENT = 11,
	WIDTH_CHANGE = 10,
	WIDTH_PLACE = 28,
	WIDTH_PATH = 25,
};

#define KNOWN_PERCENT_BITS 8

/** Most addresses have a few samples, so the same percentages come again and again. */
struct known_percent {
	double percent;
	char text[OP_PERCENT_SIZE]; // empty in a free slot
};

struct sheet {
	const struct app_report *report;
	const struct app_report *before; // of a differential, or NULL
	const struct op_text_options *options;
	FILE *out;
	bool addresses, wide, images, apps;
	int padding; // that the last cell is owed, if another follows
	struct known_percent percents[1 << KNOWN_PERCENT_BITS];
};

/** The numbers of one line. */
struct figures {
	const GArray *counts, *whole;
	GArray **sum; // of the lines so far, which this one adds to
	const struct op_change *change;
};

static void put(struct sheet *sheet, int width, const char *text)
{
	for (; sheet->padding > 0; sheet->padding--)
		putc_unlocked(' ', sheet->out);
	fputs_unlocked(text, sheet->out);
	sheet->padding = MAX(width - (int)strlen(text), 1);
}

static void end_line(struct sheet *sheet)
{
	putc_unlocked('\n', sheet->out);
	sheet->padding = 0;
}

static void put_samples(struct sheet *sheet, const struct app_report *report, int width,
			const GArray *counts, uint32_t class)
{
	char text[INTEGER_SIZE];
	put(sheet, width,
	    spell_integer(text, app_shown_count(report, class, app_counts_get(counts, class))));
}

static void put_address(struct sheet *sheet, uint64_t address)
{
	if (!sheet->addresses)
		return;
	char text[17], *at = &text[sizeof(text) - 1];
	*at = '\0';
	for (int least = sheet->wide ? 16 : 8; least > 0 || address; least--, address >>= 4)
		*--at = "0123456789abcdef"[address & 0xf];
	put(sheet, sheet->wide ? WIDTH_WIDE_ADDRESS : WIDTH_ADDRESS, at);
}

static void put_percent(struct sheet *sheet, int width, const GArray *counts, const GArray *whole,
			uint32_t class)
{
	double percent = app_counts_percent(counts, whole, class);
	uint64_t bits;
	memcpy(&bits, &percent, sizeof(bits));
	struct known_percent *known = &sheet->percents[hash_slot(bits, KNOWN_PERCENT_BITS)];
	if (!*known->text || known->percent != percent)
		op_format_percent(known->text, percent, false);
	known->percent = percent;
	put(sheet, width, known->text);
}

/** A symbol of one side only is marked so up to the last class in which it has samples. */
static bool is_marked(const GArray *counts, uint32_t class)
{
	return counts && counts->len &&
	       class <= g_array_index(counts, struct app_count, counts->len - 1).class;
}

static const char *change_text(const struct sheet *sheet, const struct figures *figures,
			       uint32_t class, char text[OP_PERCENT_SIZE])
{
	const struct op_change *change = figures->change;
	if (change->before && change->after)
		return op_format_percent(
			text, op_change_percent(change, sheet->before, sheet->report, class), true);
	if (!is_marked(figures->counts, class))
		return op_format_percent(text, 0, true);
	return change->after ? "+++" : "---";
}

static void put_figures(struct sheet *sheet, const struct figures *figures)
{
	char text[OP_PERCENT_SIZE];
	bool accumulated = sheet->options->accumulated;
	bool gone = figures->change && !figures->change->after;
	if (accumulated && !gone)
		app_counts_add_all(figures->sum, figures->counts);
	for (unsigned i = 0; i < sheet->report->classes->len; i++) {
		put_samples(sheet, gone ? sheet->before : sheet->report, WIDTH_SAMPLES,
			    figures->counts, i);
		if (accumulated)
			put_samples(sheet, sheet->report, WIDTH_SUM, *figures->sum, i);
		if (gone && is_marked(figures->counts, i))
			put(sheet, WIDTH_PERCENT, "---");
		else
			put_percent(sheet, WIDTH_PERCENT, figures->counts, figures->whole, i);
		if (accumulated)
			put_percent(sheet, WIDTH_SUM_PERCENT, *figures->sum, figures->whole, i);
		if (figures->change)
			put(sheet, WIDTH_CHANGE, change_text(sheet, figures, i, text));
	}
}

static void put_place(struct sheet *sheet, const char *file, uint32_t line)
{
	if (!sheet->options->lines)
		return;
	g_autofree char *place =
		g_strdup_printf("%s:%u", app_shown_path(&sheet->report->options, file), line);
	put(sheet, WIDTH_PLACE, *file ? place : "(no location information)");
}

/** Writes a line without its end. */
static void put_row(struct sheet *sheet, const struct app_row *row, const struct figures *figures)
{
	const struct app_options *options = &sheet->report->options;
	put_address(sheet, row->symbol->address);
	put_figures(sheet, figures);
	put_place(sheet, row->symbol->file, row->symbol->line);
	if (sheet->images)
		put(sheet, WIDTH_PATH, app_shown_path(options, row->symbol->image));
	if (sheet->apps)
		put(sheet, WIDTH_PATH, app_shown_path(options, row->module->owner->app));
	put(sheet, 0, row->symbol->name);
}

static void write_heading(struct sheet *sheet)
{
	if (sheet->options->no_header)
		return;
	op_text_preamble(sheet->before ?: sheet->report, "", sheet->out);
	if (sheet->addresses)
		put(sheet, sheet->wide ? WIDTH_WIDE_ADDRESS : WIDTH_ADDRESS, "vma");
	for (unsigned i = 0; i < sheet->report->classes->len; i++) {
		put(sheet, WIDTH_SAMPLES, "samples");
		if (sheet->options->accumulated)
			put(sheet, WIDTH_SUM, "cum. samples");
		put(sheet, WIDTH_PERCENT, "%");
		if (sheet->options->accumulated)
			put(sheet, WIDTH_SUM_PERCENT, "cum. %");
		if (sheet->before)
			put(sheet, WIDTH_CHANGE, "diff %");
	}
	if (sheet->options->lines)
		put(sheet, WIDTH_PLACE, "linenr info");
	if (sheet->images)
		put(sheet, WIDTH_PATH, "image name");
	if (sheet->apps)
		put(sheet, WIDTH_PATH, "app name");
	put(sheet, 0, "symbol name");
	end_line(sheet);
}

static void write_details(struct sheet *sheet, const struct app_row *row)
{
	const struct analysis *analysis = sheet->report->analysis;
	const GArray *whole = sheet->options->global_percent ? sheet->report->counts : row->counts;
	g_autoptr(GArray) sum = NULL;
	g_autoptr(GArray) counts = g_array_new(false, false, sizeof(struct app_count));
	for (unsigned next = 0; row->details && next < row->details->len;) {
		g_array_set_size(counts, 0);
		uint32_t frame = app_details_next(row->details, &next, &counts);
		fputs_unlocked("  ", sheet->out);
		put_address(sheet, analysis_frame_address(analysis, frame));
		put_figures(sheet, &(struct figures){ counts, whole, &sum });
		if (sheet->options->lines) {
			const struct site *site = app_frame_site(analysis, frame);
			put_place(sheet, analysis_text(analysis, site->file), site->line);
		}
		end_line(sheet);
	}
}

static void write_arcs(struct sheet *sheet, const GArray *arcs, const GArray *whole)
{
	g_autoptr(GArray) sum = NULL;
	if (sheet->options->global_percent)
		whole = sheet->report->counts;
	for (unsigned i = 0; arcs && i < arcs->len; i++) {
		const struct app_arc *arc = &g_array_index(arcs, struct app_arc, i);
		fputs("  ", sheet->out);
		put_row(sheet, arc->row, &(struct figures){ arc->counts, whole, &sum });
		fputs(arc->self ? " [self]" : "", sheet->out);
		end_line(sheet);
	}
}

static struct sheet sheet_begin(const struct app_report *report, const struct app_report *before,
				const struct op_text_options *options, FILE *out)
{
	const struct app_report *other = before ?: report;
	struct sheet sheet = {
		.report = report,
		.before = before,
		.options = options,
		.out = out,
		.addresses = options->addresses || report->options.details,
		.wide = report->wide || other->wide,
		.images = report->dependents || other->dependents,
		.apps = report->many_apps || other->many_apps,
	};
	write_heading(&sheet);
	return sheet;
}

void op_text_symbols(const struct app_report *report, const struct op_text_options *options,
		     FILE *out)
{
	struct sheet sheet = sheet_begin(report, NULL, options, out);
	const char *rule = report->options.call_graph ? RULE : "";
	g_autoptr(GArray) sum = NULL;
	fputs(rule, out);
	for (unsigned i = 0; i < report->rows->len; i++) {
		const struct app_row *row = report->rows->pdata[i];
		write_arcs(&sheet, row->callers, row->caller_counts);
		put_row(&sheet, row, &(struct figures){ row->counts, report->counts, &sum });
		end_line(&sheet);
		write_details(&sheet, row);
		write_arcs(&sheet, row->callees, row->callee_counts);
		fputs(rule, out);
	}
}

void op_text_difference(const struct app_report *before, const struct app_report *after,
			const GArray *changes, const struct op_text_options *options, FILE *out)
{
	struct sheet sheet = sheet_begin(after, before, options, out);
	g_autoptr(GArray) sum = NULL;
	for (unsigned i = 0; i < changes->len; i++) {
		const struct op_change *change = &g_array_index(changes, struct op_change, i);
		const struct app_row *row = change->after ?: change->before;
		put_row(&sheet, row, &(struct figures){ row->counts, after->counts, &sum, change });
		end_line(&sheet);
	}
}
