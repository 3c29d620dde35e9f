#include "formats/out/info.h"

#include "analyze/labels.h"
#include "analyze/views/inventory.h"
#include "base/quantity.h"
#include "formats/out/text/facts.h"

#define MAX_LISTED 20 // of sources, and of command lines

static void append_known(GString *line, const char *before, const char *text)
{
	if (*text)
		g_string_append_printf(line, "%s%s", line->len ? before : "", text);
}

static void write_machine(const struct analysis *analysis, const struct source *source,
			  struct text_style style, FILE *out)
{
	g_autoptr(GString) line = g_string_new(analysis_text(analysis, source->host));
	append_known(line, ", ", analysis_text(analysis, source->architecture));
	append_known(line, ", Linux ", analysis_text(analysis, source->kernel));
	append_known(line, ", ", analysis_text(analysis, source->cpu_model));
	if (source->nr_cpus)
		g_string_append_printf(line, "%s%u CPUs", line->len ? ", " : "", source->nr_cpus);
	if (line->len)
		text_write_fact(style, out, "Machine:", "%s", line->str);
	g_autoptr(GArray) attributes = labels_list(analysis, source->attributes);
	const char *sampler = labels_find(attributes, "sampler");
	if (sampler)
		text_write_fact(style, out, "Sampler:", "%s", sampler);

	g_string_truncate(line, 0);
	g_autoptr(GArray) labels = labels_list(analysis, source->labels);
	const struct label_text *all = (const void *)labels->data;
	for (guint i = 0; i < labels->len; i++)
		g_string_append_printf(line, " %s=%s", all[i].key, all[i].value);
	if (line->len)
		text_write_fact(style, out, "Labels:", "%s", line->str + 1);
}

static void write_context(const struct analysis *analysis, const struct container_summary *summary,
			  struct text_style style, FILE *out)
{
	g_auto(Table) machines;
	table_init(&machines, sizeof(struct source));
	profile_for_each(analysis->profile, TABLE_SOURCE, id) {
		// The pieces of a store, and rotated archives, differ in nothing that is shown
		// here.
		struct source source = *profile_source(analysis->profile, id);
		source.start_time = source.cpu_mhz = source.target = 0;
		table_intern(&machines, &source);
	}
	uint32_t nr_sources = machines.len - 1;
	for (uint32_t id = 1; id <= MIN(nr_sources, MAX_LISTED); id++)
		write_machine(analysis, table_row(&machines, id), style, out);
	if (nr_sources > MAX_LISTED)
		text_write_fact(style, out, "Machine:", "%u more; --json lists all",
				nr_sources - MAX_LISTED);
	g_autoptr(GPtrArray) commands =
		inventory_texts(analysis, TABLE_PROCESS, offsetof(struct process, arguments));
	for (guint i = 0; i < MIN(commands->len, MAX_LISTED); i++)
		text_write_fact(style, out, "Command:", "%s", (char *)commands->pdata[i]);

	quantity_text first, second;
	for (const struct event *event = analysis->events;
	     event < analysis->events + analysis->nr_events; event++) {
		int64_t all = event->total.weight;
		uint64_t whole =
			(uint64_t)all - event->flaws.truncated - event->flaws.unwind_failed;
		if (event->shape == SHAPE_STACKS && all)
			text_write_fact(style, out, "Stacks:", "%s of %s is in whole stacks",
					quantity_percent(first, percent_of((int64_t)whole, all)),
					event->name);
	}
	if (summary->nr_pieces)
		text_write_fact(style, out, "Store:", "%s read, %u unfinished; --pieces lists them",
				quantity_counted(first, summary->nr_pieces, "piece"),
				summary->nr_unfinished);
	if (summary->version)
		text_write_fact(style, out,
				"Archive:", "format version %u, %s of samples, %s of files",
				summary->version, quantity_size(first, summary->tables_size),
				quantity_size(second, summary->files_size));
}

static void write_item(const struct analysis *analysis, const struct inventory_item *item,
		       struct text_style style, FILE *out)
{
	static const char *const states[] = { "stored", "names only", "left out", "MISSING" };
	quantity_text text;
	g_autofree char *heading = g_strdup_printf("%s: %s", item->path,
						   quantity_counted(text, item->samples, "sample"));
	fputc('\n', out);
	text_write_wrapped(heading, style, out);
	if (*item->build_id)
		text_write_fact(style, out, "  build ID ", " %s", item->build_id);
	text_write_fact(style, out, "  binary   ", " %s%s%s%s", states[item->holding],
			*item->reason ? ": " : "", item->reason,
			item->holding == HOLDING_STORED && !item->has_lines
				? "; no debuginfo with lines (`opar enrich` can add it)"
				: "");
	unsigned nr_sources = 0;
	for (guint i = 0; i < item->links->len; i++) {
		const struct link *link = &g_array_index(item->links, struct link, i);
		nr_sources += link->role == ROLE_SOURCE;
		if (link->role == ROLE_SOURCE || link->role == ROLE_BINARY)
			continue;
		g_autofree char *label = g_strdup_printf("  %-9s", link_role_name(link->role));
		text_write_fact(
			style, out, label, " %s (%s)", analysis_text(analysis, link->name),
			quantity_size(text, profile_blob(analysis->profile, link->blob)->size));
	}
	if (nr_sources)
		text_write_fact(style, out, "  sources  ", " %s",
				quantity_counted(text, nr_sources, "file"));
}

void info_write_text(const struct analysis *analysis, const struct container_summary *summary,
		     struct text_style style, FILE *out)
{
	text_write_facts(analysis, style, out);
	write_context(analysis, summary, style, out);
	g_autoptr(GArray) items = inventory_build(analysis);
	for (guint i = 0; i < items->len; i++)
		write_item(analysis, &g_array_index(items, struct inventory_item, i), style, out);
}

void info_write_pieces_text(const GArray *pieces, struct text_style style, FILE *out)
{
	g_autoptr(TextTable) table = text_table_new();
	text_table_add_column(table, COLUMN_NUMBER, NULL, "From");
	text_table_add_column(table, COLUMN_NUMBER, NULL, "Size");
	text_table_add_column(table, COLUMN_NUMBER, NULL, "State");
	text_table_add_column(table, COLUMN_PATH, NULL, "Piece");
	for (guint i = 0; i < pieces->len; i++) {
		const struct store_piece *piece = &g_array_index(pieces, struct store_piece, i);
		date_text start;
		quantity_text size;
		text_table_add_text(table, date_spell(start, piece->name.start, 0));
		text_table_add_text(table, quantity_size(size, (int64_t)piece->size));
		text_table_add_text(table, piece_state_name(piece->state));
		text_table_add_text(table, piece->name.id);
	}
	text_table_write(table, style, out);
}
