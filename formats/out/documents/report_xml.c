#include "formats/out/documents/report_xml.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/quality/quality.h"
#include "archive/model/blobs.h"
#include "base/cursor.h"
#include "base/text.h"
#include "formats/out/encoders/xml_stream.h"
#include "formats/out/export.h"

// The schema wants at least one of most things, so an empty report lists this.
#define NOTHING "[no samples]"

/** What one symbol id stands for. */
struct entry {
	const struct app_symbol *symbol;
	GPtrArray *rows; // whose details it lists
	uint32_t nr_details;
	bool has_negative; // the schema has no such counts
};

struct document {
	const struct app_report *report;
	const struct report_xml_options *options;
	struct xml_stream xml;
	bool by_thread, has_classes;
	struct table entry_keys; // a key's id is one more than its entry's
	GArray *entries;
};

static void put_token(struct document *doc, const char *name, const char *text)
{
	g_autofree char *token = text_token(text && *text ? text : "unknown");
	xml_set(&doc->xml, name, "%s", token);
}

static void put_address(struct document *doc, const char *name, uint64_t address)
{
	xml_set(&doc->xml, name, "%0*" PRIx64, address > UINT32_MAX ? 16 : 8, address);
}

static void write_count(struct document *doc, uint32_t class, int64_t samples)
{
	char text[24];
	snprintf(text, sizeof(text), "%" PRId64,
		 MAX(app_shown_count(doc->report, class, samples), 0));
	xml_open(&doc->xml, "count");
	if (doc->has_classes)
		xml_set(&doc->xml, "class", "c%u", class);
	xml_text(&doc->xml, text);
	xml_close(&doc->xml);
}

static void write_counts(struct document *doc, const GArray *counts)
{
	for (unsigned i = 0; counts && i < counts->len; i++) {
		const struct app_count *count = &g_array_index(counts, struct app_count, i);
		write_count(doc, count->class, count->samples);
	}
}

static void write_counts_or_zero(struct document *doc, const GArray *counts)
{
	if (counts && counts->len)
		write_counts(doc, counts);
	else
		write_count(doc, 0, 0);
}

static void write_comment(struct document *doc, const char *topic, const char *words)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_string_printf(text, " %s: %s ", topic, words);
	// A comment may not hold two hyphens in a row.
	while (strstr(text->str, "--"))
		g_string_replace(text, "--", "- -", 0);
	doc->xml.failed |= xmlTextWriterWriteComment(doc->xml.writer, BAD_CAST text->str) < 0;
}

static void write_notes(struct document *doc)
{
	const GPtrArray *notes = doc->options->notes;
	for (unsigned i = 0; notes && i < notes->len; i++)
		write_comment(doc, "warning", notes->pdata[i]);
	// A failed audit is among the warnings.
	const struct analysis *analysis = doc->report->analysis;
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		g_autofree char *audit = quality_describe_audit(analysis, i);
		g_autofree char *topic = g_strconcat("audit of ", analysis->events[i].name, NULL);
		if (audit && quality_of(analysis, i)->audit.verdict != AUDIT_DISAGREES)
			write_comment(doc, topic, audit);
	}
}

static void begin_profile(struct document *doc)
{
	const struct app_report *report = doc->report;
	const struct profile *profile = report->analysis->profile;
	const struct source *source = app_first_source(profile);
	const char *type = profile_find_label(profile, source->attributes, "cpu_type");
	g_autofree char *mhz = app_source_mhz(profile, source);
	g_auto(GStrv) halves = g_strsplit(type ?: "", "/", 2);

	xml_open(&doc->xml, "profile");
	xml_set(&doc->xml, "schemaversion", "3.1");
	put_token(doc, "cputype", type ? halves[0] : profile_string(profile, source->architecture));
	put_token(doc, "processor",
		  halves[0] ? halves[1] : profile_string(profile, source->cpu_model));
	int32_t last_cpu = 0;
	for (unsigned i = 0; i < report->classes->len; i++)
		last_cpu = MAX(last_cpu, app_report_class(report, i)->cpu);
	if (report->varies[AXIS_CPU])
		xml_set_number(&doc->xml, "separatedcpus", (uint64_t)last_cpu + 1);
	xml_set(&doc->xml, "mhz", "%s", mhz);
	xml_set_bytes(&doc->xml, "title", doc->options->title);

	xml_open(&doc->xml, "options");
	for (const char *const(*pair)[2] = doc->options->echo; **pair; pair++)
		if ((*pair)[1])
			xml_set_bytes(&doc->xml, (*pair)[0], (*pair)[1]);
	xml_close(&doc->xml);
}

static void write_setups(struct document *doc)
{
	const struct app_report *report = doc->report;
	const struct app_setup none = { .name = "none" };
	bool masked = false;
	xml_open(&doc->xml, "setup");
	for (unsigned i = 0; i < MAX(report->setups->len, 1); i++) {
		const struct app_setup *setup =
			report->setups->len ? app_report_setup(report, i) : &none;
		masked |= setup->mask != 0;
		xml_open(&doc->xml, "eventsetup");
		xml_set_number(&doc->xml, "id", i);
		put_token(doc, "eventname", setup->name);
		xml_set_number(&doc->xml, "unitmask", setup->mask);
		xml_set_number(&doc->xml, "setupcount",
			       app_counts_weight(&report->options, setup->event) &&
					       !report->options.in_samples
				       ? 1
				       : setup->count);
		xml_close(&doc->xml);
	}
	xml_close(&doc->xml);

	bool many_events = report->setups->len > 1;
	doc->has_classes =
		report->classes->len && (report->classes->len > 1 || many_events || masked);
	if (!doc->has_classes)
		return;
	xml_open(&doc->xml, "classes");
	for (unsigned i = 0; i < report->classes->len; i++) {
		const struct app_class *class = app_report_class(report, i);
		xml_open(&doc->xml, "class");
		xml_set(&doc->xml, "name", "c%u", i);
		if (report->varies[AXIS_CPU] && class->cpu >= 0)
			xml_set_number(&doc->xml, "cpu", class->cpu);
		if (many_events)
			xml_set_number(&doc->xml, "event", class->setup);
		if (masked)
			xml_set_number(&doc->xml, "mask",
				       app_report_setup(report, class->setup)->mask);
		xml_close(&doc->xml);
	}
	xml_close(&doc->xml);
}

static struct entry *entry_at(const struct document *doc, uint32_t id)
{
	return &g_array_index(doc->entries, struct entry, id);
}

static void entry_clear(void *entry)
{
	g_ptr_array_unref(((struct entry *)entry)->rows);
}

/**
 * Eclipse takes all the details of an id to be its first binary's, so binaries share no id.
 * Threads do share them, since it reads no file that has threads.
 */
static uint32_t begin_symbol(struct document *doc, const struct app_row *row)
{
	uint64_t key[] = { (uintptr_t)row->symbol,
			   doc->by_thread ? 0 : (uintptr_t)row->module->owner };
	uint32_t id = table_intern(&doc->entry_keys, key) - 1;
	if (id == doc->entries->len)
		g_array_append_vals(doc->entries, &(struct entry){ row->symbol, g_ptr_array_new() },
				    1);
	xml_open(&doc->xml, "symbol");
	xml_set_number(&doc->xml, "idref", id);
	return id;
}

static bool is_in_binary(const struct document *doc, const struct app_module *module)
{
	return !doc->by_thread && module->image == module->owner->app;
}

static void write_arcs(struct document *doc, const char *name, const struct app_row *row,
		       const GArray *arcs)
{
	// The schema allows modules or symbols here, but not both.
	bool wrapped = !is_in_binary(doc, row->module);
	for (unsigned i = 0; arcs && i < arcs->len; i++)
		wrapped |= g_array_index(arcs, struct app_arc, i).row->module != row->module;

	xml_open(&doc->xml, name);
	for (unsigned i = 0; arcs && i < arcs->len; i++) {
		const struct app_arc *arc = &g_array_index(arcs, struct app_arc, i);
		if (wrapped) {
			xml_open(&doc->xml, "module");
			xml_set(&doc->xml, "name", "%s", arc->row->module->image);
		}
		begin_symbol(doc, arc->row);
		if (arc->self)
			xml_set(&doc->xml, "self", "true");
		write_counts(doc, arc->counts);
		xml_close(&doc->xml);
		if (wrapped)
			xml_close(&doc->xml);
	}
	xml_close(&doc->xml);
}

static bool has_negative(const GArray *counts)
{
	for (unsigned i = 0; counts && i < counts->len; i++)
		if (g_array_index(counts, struct app_count, i).samples < 0)
			return true;
	return false;
}

static void write_rows(struct document *doc, const struct app_module *module)
{
	for (unsigned i = 0; i < module->rows->len; i++) {
		struct app_row *row = module->rows->pdata[i];
		struct entry *entry = entry_at(doc, begin_symbol(doc, row));
		entry->has_negative |= has_negative(row->counts);
		if (row->details) {
			xml_set_number(&doc->xml, "detaillo", entry->nr_details);
			entry->nr_details += row->details->len;
			xml_set_number(&doc->xml, "detailhi", entry->nr_details - 1);
			g_ptr_array_add(entry->rows, row);
		}
		if (doc->report->options.call_graph) {
			write_arcs(doc, "callers", row, row->callers);
			write_arcs(doc, "callees", row, row->callees);
		}
		write_counts(doc, row->counts);
		xml_close(&doc->xml);
	}
}

static void write_modules(struct document *doc, const struct app_owner *owner)
{
	for (unsigned i = 0; i < owner->modules->len; i++) {
		const struct app_module *module = owner->modules->pdata[i];
		if (is_in_binary(doc, module) || !module->rows->len)
			continue;
		xml_open(&doc->xml, "module");
		xml_set(&doc->xml, "name", "%s", module->image);
		write_counts_or_zero(doc, module->counts);
		write_rows(doc, module);
		xml_close(&doc->xml);
	}
}

static void write_binary(struct document *doc, const struct app_owner *owner)
{
	const struct app_module *own = NULL;
	for (unsigned i = 0; i < owner->modules->len; i++)
		if (is_in_binary(doc, owner->modules->pdata[i]))
			own = owner->modules->pdata[i];

	xml_open(&doc->xml, "binary");
	xml_set(&doc->xml, "name", "%s", owner->app);
	// Without a count of its own, Eclipse would give the binary its first module's.
	write_counts_or_zero(doc, own ? own->counts : NULL);
	if (own)
		write_rows(doc, own);
	write_modules(doc, owner);
	xml_close(&doc->xml);
}

/** Writes the process of threads[0], and returns how many threads it has. */
static unsigned write_process(struct document *doc, struct app_owner **threads, unsigned most)
{
	unsigned len = 0;
	xml_open(&doc->xml, "process");
	xml_set_number(&doc->xml, "pid", MAX(threads[0]->tgid, 0));
	xml_set(&doc->xml, "name", "%s", threads[0]->app);
	for (; len < most && threads[len]->tgid == threads[0]->tgid &&
	       threads[len]->app == threads[0]->app;
	     len++)
		write_counts_or_zero(doc, threads[len]->counts);
	for (unsigned i = 0; i < len; i++) {
		xml_open(&doc->xml, "thread");
		xml_set_number(&doc->xml, "tid",
			       threads[i]->tid >= 0 ? threads[i]->tid : MAX(threads[i]->tgid, 0));
		write_counts_or_zero(doc, threads[i]->counts);
		write_modules(doc, threads[i]);
		xml_close(&doc->xml);
	}
	xml_close(&doc->xml);
	return len;
}

static void write_empty_binary(struct document *doc)
{
	const struct analysis *analysis = doc->report->analysis;
	const struct profile *profile = analysis->profile;
	uint32_t target = app_first_source(profile)->target;
	xml_open(&doc->xml, "binary");
	xml_set(&doc->xml, "name", "%s", target ? analysis_text(analysis, target) : NOTHING);
	write_count(doc, 0, 0);
	xml_close(&doc->xml);
}

static void write_owners(struct document *doc)
{
	g_autoptr(GPtrArray) owners = app_report_listed_owners(doc->report);
	for (unsigned i = 0; i < owners->len; i++)
		doc->by_thread |= ((struct app_owner *)owners->pdata[i])->tgid >= 0;
	if (!owners->len)
		write_empty_binary(doc);
	for (unsigned i = 0; i < owners->len;) {
		if (doc->by_thread)
			i += write_process(doc, (struct app_owner **)owners->pdata + i,
					   owners->len - i);
		else
			write_binary(doc, owners->pdata[i++]);
	}
}

static void write_symbol_table(struct document *doc)
{
	const struct app_symbol nothing = { .name = NOTHING, .file = "" };
	xml_open(&doc->xml, "symboltable");
	for (unsigned id = 0; id < MAX(doc->entries->len, 1); id++) {
		const struct app_symbol *symbol =
			doc->entries->len ? entry_at(doc, id)->symbol : &nothing;
		xml_open(&doc->xml, "symboldata");
		xml_set_number(&doc->xml, "id", id);
		bool negative = doc->entries->len && entry_at(doc, id)->has_negative;
		xml_set(&doc->xml, "name", "%s%s", symbol->name, negative ? " [negative]" : "");
		if (doc->options->lines && *symbol->file) {
			xml_set(&doc->xml, "file", "%s", symbol->file);
			xml_set_number(&doc->xml, "line", MIN(symbol->line, INT32_MAX));
		}
		put_address(doc, "startingaddr", symbol->address);
		xml_close(&doc->xml);
	}
	xml_close(&doc->xml);
}

static void write_detail(struct document *doc, uint32_t id, const struct app_detail *detail,
			 const char *symbol_file)
{
	const struct analysis *analysis = doc->report->analysis;
	xml_open(&doc->xml, "detaildata");
	xml_set_number(&doc->xml, "id", id);
	put_address(doc, "vmaoffset", analysis_frame_address(analysis, detail->frame));
	const struct site *site = app_frame_site(analysis, detail->frame);
	if (doc->options->lines && site->file) {
		const char *file = analysis_text(analysis, site->file);
		if (strcmp(file, symbol_file) != 0)
			xml_set(&doc->xml, "file", "%s", file);
		xml_set_number(&doc->xml, "line", MIN(site->line, INT32_MAX));
	}
	write_count(doc, detail->class, detail->samples);
	xml_close(&doc->xml);
}

static void write_detail_table(struct document *doc)
{
	bool any = false;
	xml_open(&doc->xml, "detailtable");
	for (unsigned id = 0; id < doc->entries->len; id++) {
		const struct entry *entry = entry_at(doc, id);
		if (!entry->nr_details)
			continue;
		any = true;
		xml_open(&doc->xml, "symboldetails");
		xml_set_number(&doc->xml, "id", id);
		for (unsigned i = 0, next = 0; i < entry->rows->len; i++) {
			const GArray *details = ((struct app_row *)entry->rows->pdata[i])->details;
			for (unsigned j = 0; j < details->len; j++)
				write_detail(doc, next++,
					     &g_array_index(details, struct app_detail, j),
					     entry->symbol->file);
		}
		xml_close(&doc->xml);
	}
	if (!any) {
		xml_open(&doc->xml, "symboldetails");
		xml_set_number(&doc->xml, "id", 0);
		write_detail(doc, 0, &(struct app_detail){ 0 }, "");
		xml_close(&doc->xml);
	}
	xml_close(&doc->xml);
}

/** The stored binary of a symbol's object, if its offsets are those of that file; else 0. */
static uint32_t code_blob(const struct analysis *analysis, const struct app_symbol *symbol)
{
	uint32_t kind = profile_object(analysis->profile, symbol->object)->kind;
	if (!symbol->size || (kind != OBJECT_FILE && kind != OBJECT_VDSO))
		return 0;
	const struct link *link =
		object_facts_link(object_facts_at(analysis->objects, symbol->object), ROLE_BINARY);
	return link ? link->blob : 0;
}

static void write_bytes_table(struct document *doc)
{
	const struct analysis *analysis = doc->report->analysis;
	g_autoptr(GHashTable) files =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
	bool any = false;
	for (unsigned id = 0; id < doc->entries->len; id++) {
		const struct app_symbol *symbol = entry_at(doc, id)->symbol;
		uint32_t blob = code_blob(analysis, symbol);
		if (!blob)
			continue;
		void *key = GUINT_TO_POINTER(blob);
		if (!g_hash_table_contains(files, key))
			g_hash_table_insert(files, key,
					    blob_read(analysis->profile, blob, NULL)
						    ?: g_bytes_new(NULL, 0));
		struct cursor in = cursor_of_bytes(g_hash_table_lookup(files, key));
		cursor_bytes(&in, symbol->offset);
		const char *code = cursor_bytes(&in, symbol->size);
		if (!code || symbol->size > INT_MAX)
			continue;
		if (!any)
			xml_open(&doc->xml, "bytestable");
		any = true;
		xml_open(&doc->xml, "bytes");
		xml_set_number(&doc->xml, "id", id);
		doc->xml.failed |=
			xmlTextWriterWriteBinHex(doc->xml.writer, code, 0, symbol->size) < 0;
		xml_close(&doc->xml);
	}
	if (any)
		xml_close(&doc->xml);
}

bool report_xml_write(const struct app_report *report, const struct report_xml_options *options,
		      FILE *out, GError **error)
{
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct entry));
	g_array_set_clear_func(entries, entry_clear);
	struct document doc = {
		.report = report,
		.options = options,
		.xml = xml_stream_start(out),
		.entries = entries,
	};
	table_init(&doc.entry_keys, 2 * sizeof(uint64_t));

	write_notes(&doc);
	begin_profile(&doc);
	write_setups(&doc);
	write_owners(&doc);
	write_symbol_table(&doc);
	if (report->options.details)
		write_detail_table(&doc);
	if (options->bytes)
		write_bytes_table(&doc);

	table_clear(&doc.entry_keys);
	return xml_stream_finish(&doc.xml, error);
}

static bool write_export(const struct analysis *analysis, const struct export_options *options,
			 FILE *out, GError **error)
{
	struct app_options arrangement = {
		.merge = MERGE_TO_EVENTS,
		.threads_own = true,
		.by_weight = options->by_weight,
		.details = true,
	};
	g_autoptr(GPtrArray) losses = quality_list_losses(analysis);
	struct report_xml_options layout = {
		.notes = losses,
		.title = options->title ?: "opar export --format xml",
		.echo = (const char *const[][2]){ { "debuginfo", "true" },
						  { "details", "true" },
						  { NULL } },
		.lines = true,
	};
	g_autoptr(AppReport) report = app_report_build(analysis, &arrangement);
	return report_xml_write(report, &layout, out, error);
}

const struct export_format export_xml = {
	.name = "xml",
	.summary = "OProfile's opreport XML, with addresses and lines",
	.heeds = EXPORT_TITLE | EXPORT_MEASURE,
	.write = write_export,
};
