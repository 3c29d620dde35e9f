#include "formats/out/oprofile/listing.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "formats/out/oprofile/text.h"

#define CLASS_WIDTH 16

/** Returns how many columns it wrote. */
static int write_counts(const struct app_report *report, const GArray *counts, FILE *out)
{
	char percent[OP_PERCENT_SIZE];
	int width = 0;
	for (unsigned i = 0; i < report->classes->len; i++)
		width += fprintf(out, "%6" PRId64 " %s",
				 app_shown_count(report, i, app_counts_get(counts, i)),
				 op_format_percent(percent,
						   app_counts_percent(counts, report->counts, i),
						   false));
	return width;
}

static void write_margin(const struct app_report *report, const GArray *counts, FILE *out)
{
	int width = counts ? write_counts(report, counts, out) : 0;
	fprintf(out, "%*s:", MAX((int)report->classes->len * CLASS_WIDTH - 1 - width, 1), "");
}

static void write_symbol_total(const struct app_report *report, const struct app_row *row,
			       FILE *out)
{
	fprintf(out, " /* %s total: ", row->symbol->name);
	write_counts(report, row->counts, out);
	fputs(" */", out);
}

/** Several symbols begin on one line if it is a template's. */
static void write_entries(const struct app_report *report, const GPtrArray *rows, FILE *out)
{
	if (rows->len == 1) {
		write_symbol_total(report, rows->pdata[0], out);
		return;
	}
	g_autoptr(GArray) sum = NULL;
	fputs(" /* ", out);
	for (unsigned i = 0; i < rows->len; i++) {
		const struct app_row *row = rows->pdata[i];
		app_counts_add_all(&sum, row->counts);
		fprintf(out, "%s ", row->symbol->name);
		write_counts(report, row->counts, out);
		fputs(", ", out);
	}
	fputs("total: ", out);
	write_counts(report, sum, out);
	fputs(" */", out);
}

void op_listing_preamble(const struct op_listing *listing, FILE *out)
{
	g_autofree char *command = text_clean(listing->command_line);
	g_auto(GStrv) lines = g_strsplit(listing->interpretation, "\n", 0);
	fprintf(out, "/* \n * Command line: %s \n * \n * Interpretation of command line:\n",
		command);
	for (char **line = lines; *line; line++)
		fprintf(out, " * %s\n", *line);
	op_text_preamble(listing->report, " * ", out);
	fputs(" */\n", out);
}

void op_listing_file_total(const struct op_listing *listing, const struct op_file *file, FILE *out)
{
	fprintf(out, "/* \n" OP_LISTING_FILE_TOTAL "\"%s\"\n * \n * ", file->path);
	write_counts(listing->report, file->counts, out);
	if (file->state == SOURCE_NEWER_COPY)
		fputs("\n * \n * Unverified: this copy is newer than the binary.", out);
	else if (source_is_wrong(file->state))
		fputs("\n * \n * Not shown: the file has changed since it was compiled.", out);
	fputs("\n */\n\n\n", out);
	const struct op_line *nowhere = op_file_line(file, 0);
	if (nowhere && nowhere->counts) {
		fputs("/* <credited to line zero> ", out);
		write_counts(listing->report, nowhere->counts, out);
		fputs(" */\n", out);
	}
}

void op_listing_source(const struct op_listing *listing, const struct op_file *file, FILE *out)
{
	const struct source_file *text = file->text;
	for (uint32_t number = 1; number <= text->text->len; number++) {
		const struct op_line *line = op_file_line(file, number);
		write_margin(listing->report, line ? line->counts : NULL, out);
		fputs(source_file_text(text, number), out);
		if (line && line->entries)
			write_entries(listing->report, line->entries, out);
		fputc('\n', out);
	}
}

static void write_plain(const struct app_report *report, const char *text, FILE *out)
{
	write_margin(report, NULL, out);
	fprintf(out, "%s\n", text);
}

/** Takes the details before @end from *@next on. Returns their counts, or NULL. */
static GArray *take_counts(const struct app_report *report, const GArray *details, unsigned *next,
			   uint64_t end)
{
	GArray *counts = NULL;
	while (details && *next < details->len &&
	       analysis_frame_address(report->analysis,
				      g_array_index(details, struct app_detail, *next).frame) < end)
		app_details_next(details, next, &counts);
	return counts;
}

static void write_function(const struct op_listing *listing, const struct app_row *row,
			   const GArray *instructions, bool with_source, FILE *out)
{
	const struct app_report *report = listing->report;
	const struct app_symbol *symbol = row->symbol;
	g_autofree char *image = g_strdup_printf("%s:", symbol->image);
	write_plain(report, "", out);
	write_plain(report, image, out);
	write_plain(report, "", out);
	fprintf(out, "%016" PRIx64 " <%s>:", symbol->address, symbol->linkage_name);
	write_symbol_total(report, row, out);
	fputc('\n', out);

	const char *last_source = NULL;
	unsigned next_detail = 0;
	for (unsigned i = 0; i < instructions->len; i++) {
		const struct annotated_instruction *at =
			&g_array_index(instructions, struct annotated_instruction, i);
		// The routine may have other copies and clones, which are rows of their own.
		if (symbol->size && at->address - symbol->address >= symbol->size)
			continue;
		const char *source = with_source ? source_file_text(at->file, at->line) : NULL;
		if (source && source != last_source && !source_is_wrong(at->file->state))
			write_plain(report, source, out);
		last_source = source;

		g_autoptr(GArray) counts = take_counts(report, row->details, &next_detail,
						       at->address + MAX(strlen(at->bytes) / 2, 1));
		write_margin(report, counts, out);
		fprintf(out, "%8" PRIx64 ":\t%s", at->address, at->text);
		if (*at->target_name)
			fprintf(out, " <%s>", at->target_name);
		fputc('\n', out);
	}
}

void op_listing_assembly(const struct op_listing *listing, bool with_source, FILE *out)
{
	const struct app_report *report = listing->report;
	g_autofree const GArray **by_routine =
		g_new0(const GArray *, report->analysis->nr_routines);
	for (uint32_t i = 0; i < listing->annotation->nr_functions; i++) {
		const struct annotated_function *function = &listing->annotation->functions[i];
		by_routine[function->routine] = function->instructions;
	}
	for (unsigned i = 0; i < report->rows->len; i++) {
		const struct app_row *row = report->rows->pdata[i];
		if (by_routine[row->symbol->routine])
			write_function(listing, row, by_routine[row->symbol->routine], with_source,
				       out);
	}
}
