#include <inttypes.h>

#include "analyze/events/measure.h"
#include "analyze/views/annotate/disassemble.h"
#include "base/quantity.h"
#include "base/text.h"
#include "formats/out/annotation.h"
#include "formats/out/text/facts.h"

#define COLUMN_WIDTH 9
#define ADDRESS_WIDTH 10
#define TAB_WIDTH 8
#define WHOLE_FUNCTION_INSTRUCTIONS 150
#define SHORTEST_FOLD 4
#define HOT_PERCENT 5 // of the function

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define RED "\033[31m"
#define PLAIN "\033[0m"

struct printer {
	const struct annotation *annotation;
	const struct analysis *analysis;
	const struct annotated_function *function;
	uint32_t context;
	struct text_style style;
	FILE *out;
};

static const char *paint(const struct printer *printer, const char *colour)
{
	return printer->style.colour ? colour : "";
}

static void write_headings(const struct printer *printer, const char *const *titles,
			   unsigned nr_titles, const char *last, int last_width)
{
	const struct analysis *analysis = printer->analysis;
	int width = nr_titles * COLUMN_WIDTH;
	for (uint32_t event = 0; analysis->nr_events > 1 && event < analysis->nr_events; event++)
		fprintf(printer->out, "%*s%s", width, analysis->events[event].name,
			event + 1 == analysis->nr_events ? "\n" : "");
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		for (unsigned i = 0; i < nr_titles; i++)
			fprintf(printer->out, "%*s", COLUMN_WIDTH, titles[i]);
	fprintf(printer->out, " %*s\n", last_width, last);
}

/** Writes, for each event, its share in each of @columns. */
static void write_shares(const struct printer *printer, struct cost *const *columns,
			 unsigned nr_columns)
{
	for (uint32_t event = 0; event < printer->analysis->nr_events; event++) {
		int64_t all = printer->analysis->events[event].total.weight;
		int64_t function = printer->function->costs.with_inlined[event].weight;
		for (unsigned i = 0; i < nr_columns; i++) {
			int64_t weight = columns[i][event].weight;
			bool hot =
				i + 1 < nr_columns && percent_of(weight, function) >= HOT_PERCENT;
			if (weight)
				fprintf(printer->out, "%s%*.2f%%%s", paint(printer, hot ? RED : ""),
					COLUMN_WIDTH - 1, percent_of(weight, all),
					paint(printer, hot ? PLAIN : ""));
			else
				fprintf(printer->out, "%*s", COLUMN_WIDTH, "");
		}
	}
}

static void write_margin(const struct printer *printer, unsigned nr_columns, int more)
{
	fprintf(printer->out, "%*s",
		printer->analysis->nr_events * nr_columns * COLUMN_WIDTH + more, "");
}

// The columns before the text would throw the terminal's own tab stops out.
static void write_expanded(const char *text, FILE *out)
{
	for (unsigned column = 0; *text; text++) {
		if (*text == '\t') {
			column += fprintf(out, "%*s", TAB_WIDTH - column % TAB_WIDTH, "");
		} else {
			fputc(*text, out);
			column += (*text & 0xc0) != 0x80;
		}
	}
}

static void write_file_heading(const struct printer *printer, const struct source_file *file)
{
	static const char *const remarks[NR_SOURCE_STATES] = {
		[SOURCE_MISSING] = "source not found",
		[SOURCE_ARCHIVED] = "from the archive",
		[SOURCE_VERIFIED] = "checksum matches",
		[SOURCE_UNVERIFIED] = "no checksum to verify it",
		[SOURCE_NEWER_COPY] = "no checksum to verify it, and newer than the binary",
		[SOURCE_MODIFIED] = "MISMATCH: written or replaced since it was compiled",
		[SOURCE_MISMATCH] = "MISMATCH: not the file that was compiled",
	};
	fprintf(printer->out, "%s-- %s (%s)%s\n",
		paint(printer, source_is_wrong(file->state) ? RED : DIM),
		*file->found_at ? file->found_at : file->path, remarks[file->state],
		paint(printer, PLAIN));
}

static void write_source(const struct printer *printer)
{
	static const char *const titles[] = { "Self", "+Inlined", "+Calls" };
	g_autoptr(GArray) lines =
		annotation_excerpt(printer->annotation, printer->function, printer->context);
	if (!lines->len) {
		fputs("No line numbers are known for this function.\n", printer->out);
		return;
	}
	write_headings(printer, titles, 3, "Line", 6);
	for (guint i = 0; i < lines->len; i++) {
		const struct annotated_line *line = &g_array_index(lines, struct annotated_line, i);
		const char *text = source_file_text(line->file, line->number);
		if (!i || line[-1].file != line->file) {
			write_file_heading(printer, line->file);
		} else if (text && line[-1].number && line[-1].number + 1 != line->number) {
			write_margin(printer, 3, 4);
			fputs("...\n", printer->out);
		}
		struct cost *columns[] = { line->costs.self, line->costs.with_inlined,
					   line->costs.total };
		write_shares(printer, columns, 3);
		// A heading is far off in a long listing, and absent from what grep picks out.
		bool is_in_doubt = text && source_is_wrong(line->file->state);
		fprintf(printer->out, " %6u%s", line->number,
			is_in_doubt	 ? "? "
			: text && !*text ? ""
					 : "  ");
		if (text)
			write_expanded(text, printer->out);
		else
			fprintf(printer->out, "(in %s)", line->function);
		fputc('\n', printer->out);
	}
}

static void write_origin(const struct printer *printer, const struct annotated_instruction *at)
{
	const char *text = source_file_text(at->file, at->line);
	write_margin(printer, 2, 1);
	fprintf(printer->out, "%s%s:%u", paint(printer, DIM), text_base_name(at->file->path),
		at->line);
	if (at->call_file)
		fprintf(printer->out, " (%s, inlined at %s:%u)", at->function,
			text_base_name(at->call_file->path), at->call_line);
	if (source_is_wrong(at->file->state))
		fputs(" (MISMATCH)", printer->out);
	fprintf(printer->out, "%s%s", paint(printer, PLAIN), text ? "  " : "");
	write_expanded(text ? text + strspn(text, " \t") : "", printer->out);
	fputc('\n', printer->out);
}

static void write_instruction(const struct printer *printer, const struct annotated_instruction *at)
{
	write_shares(printer, (struct cost *[]){ at->self, at->total }, 2);
	fprintf(printer->out, " %*" PRIx64, ADDRESS_WIDTH, at->address);
	if (*at->text)
		fprintf(printer->out, "  %s", at->text);
	if (g_str_equal(at->text, UNDECODABLE))
		fprintf(printer->out, " %s", at->bytes);
	if (*at->target_name)
		fprintf(printer->out, " <%s>", at->target_name);
	fputc('\n', printer->out);
}

/** How many instructions from @first on are far enough from any cost to be left out. */
static guint foldable(const struct printer *printer, guint first)
{
	const GArray *all = printer->function->instructions;
	const struct annotated_instruction *instructions = (const void *)all->data;
	uint64_t reach = 2 * (uint64_t)printer->context;
	if (all->len <= MAX(WHOLE_FUNCTION_INSTRUCTIONS, reach))
		return 0;
	guint next = first - MIN(first, reach);
	while (next < all->len && costs_are_zero(printer->analysis, instructions[next].total))
		next++;
	guint end = next == all->len ? next : next - MIN(next, reach);
	return end >= first + SHORTEST_FOLD ? end - first : 0;
}

static void write_assembly(const struct printer *printer, bool interleaved)
{
	static const char *const titles[] = { "Self", "+Calls" };
	const struct annotated_function *function = printer->function;
	if (*function->assembly_problem)
		fprintf(printer->out, "No assembly: %s.\n", function->assembly_problem);
	if (function->instructions->len)
		write_headings(printer, titles, 2, "Address", ADDRESS_WIDTH);
	const struct annotated_instruction *last = NULL;
	for (guint i = 0, folded; i < function->instructions->len; i += MAX(folded, 1)) {
		const struct annotated_instruction *at =
			&g_array_index(function->instructions, struct annotated_instruction, i);
		folded = foldable(printer, i);
		if (folded) {
			write_margin(printer, 2, ADDRESS_WIDTH - 2);
			fprintf(printer->out, "...  %u instructions without samples\n", folded);
			continue;
		}
		if (*at->symbol && (!last || !g_str_equal(last->symbol, at->symbol))) {
			fprintf(printer->out, "%s-- %s%s\n", paint(printer, DIM), at->symbol,
				paint(printer, PLAIN));
		} else if (last && last + 1 == at && at->starts_run && *at->text) {
			write_margin(printer, 2, ADDRESS_WIDTH - 2);
			fputs("...\n", printer->out);
		}
		if (interleaved && at->file &&
		    (!last || last + 1 != at || last->file != at->file || last->line != at->line))
			write_origin(printer, at);
		write_instruction(printer, at);
		last = at;
	}
}

static void write_title(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	const struct routine *routine = &analysis->routines[printer->function->routine];
	struct line_costs costs = printer->function->costs;
	fprintf(printer->out, "\n%s%s%s", paint(printer, BOLD), routine->name,
		paint(printer, PLAIN));
	if (*routine->object_path)
		fprintf(printer->out, " in %s", text_base_name(routine->object_path));
	if (*routine->file)
		fprintf(printer->out, ", %s:%u", text_base_name(routine->file), routine->line);
	fputc('\n', printer->out);
	for (uint32_t event = 0; event < analysis->nr_events; event++) {
		const struct event *about = &analysis->events[event];
		int64_t all = about->total.weight;
		quantity_text self, inlined, total;
		fprintf(printer->out,
			"%s: %.2f%% (%s) self, %.2f%% (%s) with inlined code, %.2f%% (%s) with "
			"calls\n",
			about->name, percent_of(costs.self[event].weight, all),
			event_amount(self, analysis, about, costs.self[event]),
			percent_of(costs.with_inlined[event].weight, all),
			event_amount(inlined, analysis, about, costs.with_inlined[event]),
			percent_of(costs.total[event].weight, all),
			event_amount(total, analysis, about, costs.total[event]));
	}
}

static enum annotation_view best_view(const struct annotated_function *function)
{
	for (guint i = 0; i < function->lines->len; i++)
		if (g_array_index(function->lines, struct annotated_line, i).file->text->len)
			return VIEW_SOURCE;
	return *function->assembly_problem && function->lines->len ? VIEW_SOURCE : VIEW_INTERLEAVED;
}

void annotation_write_text(const struct annotation *annotation, enum annotation_view view,
			   uint32_t context, struct text_style style, FILE *out)
{
	const struct analysis *analysis = annotation->analysis;
	text_write_facts(analysis, style, out);
	bool skids = false;
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		skids |= annotation_event_skids(analysis, event);
	if (skids && annotation->nr_functions)
		text_write_fact(
			style, out, "Skid:", "%s",
			"a sample may land a few instructions after the one that caused it");
	if (!annotation->nr_functions)
		fprintf(out, "\n%s\n",
			analysis->quality.unselected && !analysis->quality.samples
				? "No sample matches the selection."
				: "No named function has enough samples to annotate.");

	struct printer printer = { annotation, analysis, NULL, context, style, out };
	for (uint32_t i = 0; i < annotation->nr_functions; i++) {
		printer.function = &annotation->functions[i];
		write_title(&printer);
		enum annotation_view own =
			view == VIEW_AUTOMATIC ? best_view(printer.function) : view;
		if (own == VIEW_SOURCE)
			write_source(&printer);
		else
			write_assembly(&printer, own == VIEW_INTERLEAVED);
	}
}
