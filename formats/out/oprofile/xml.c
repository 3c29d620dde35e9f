#include "formats/out/oprofile/xml.h"

#include <inttypes.h>
#include <libxml/xmlwriter.h>
#include <string.h>

#include "archive/blobs.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/out/export.h"

// The schema wants at least one of most things, so an empty report lists this.
#define NOTHING "[no samples]"

/** What one symbol id stands for. */
struct entry {
	const struct op_symbol *symbol;
	GPtrArray *rows; // whose details it lists
	uint32_t nr_details;
};

struct document {
	const struct op_report *report;
	const struct op_xml_options *options;
	xmlTextWriter *writer;
	bool failed;
	bool by_thread, has_classes;
	struct table entry_keys; // a key's id is one more than its entry's
	GArray *entries;
};

static void check(struct document *doc, int result)
{
	doc->failed |= result < 0;
}

static void begin(struct document *doc, const char *name)
{
	check(doc, xmlTextWriterStartElement(doc->writer, BAD_CAST name));
}

static void end(struct document *doc)
{
	check(doc, xmlTextWriterEndElement(doc->writer));
}

static void put_text(struct document *doc, const char *name, const char *text)
{
	check(doc, xmlTextWriterWriteAttribute(doc->writer, BAD_CAST name, BAD_CAST text));
}

static void put_bytes(struct document *doc, const char *name, const char *bytes)
{
	g_autofree char *text = text_clean(bytes);
	put_text(doc, name, text);
}

static void put_token(struct document *doc, const char *name, const char *text)
{
	g_autofree char *token = op_token(text && *text ? text : "unknown");
	put_text(doc, name, token);
}

static void put_number(struct document *doc, const char *name, uint64_t number)
{
	char text[24];
	snprintf(text, sizeof(text), "%" PRIu64, number);
	put_text(doc, name, text);
}

static void put_address(struct document *doc, const char *name, uint64_t address)
{
	char text[24];
	snprintf(text, sizeof(text), "%0*" PRIx64, address > UINT32_MAX ? 16 : 8, address);
	put_text(doc, name, text);
}

static void put_class(struct document *doc, const char *name, uint32_t class)
{
	char text[16];
	snprintf(text, sizeof(text), "c%u", class);
	put_text(doc, name, text);
}

static void write_count(struct document *doc, uint32_t class, int64_t samples)
{
	char text[24];
	snprintf(text, sizeof(text), "%" PRId64, MAX(samples, 0));
	begin(doc, "count");
	if (doc->has_classes)
		put_class(doc, "class", class);
	check(doc, xmlTextWriterWriteString(doc->writer, BAD_CAST text));
	end(doc);
}

static void write_counts(struct document *doc, const GArray *counts)
{
	for (unsigned i = 0; counts && i < counts->len; i++) {
		const struct op_count *count = &g_array_index(counts, struct op_count, i);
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

static void write_notes(struct document *doc)
{
	const GPtrArray *notes = doc->options->notes;
	for (unsigned i = 0; notes && i < notes->len; i++) {
		g_autoptr(GString) text = g_string_new(NULL);
		g_string_printf(text, " warning: %s ", (const char *)notes->pdata[i]);
		// A comment may not hold two hyphens in a row.
		while (strstr(text->str, "--"))
			g_string_replace(text, "--", "- -", 0);
		check(doc, xmlTextWriterWriteComment(doc->writer, BAD_CAST text->str));
	}
}

static void begin_profile(struct document *doc)
{
	const struct op_report *report = doc->report;
	const struct profile *profile = report->analysis->profile;
	const struct source *source =
		profile_source(profile, profile_len(profile, TABLE_SOURCE) > 1);
	const char *type = profile_find_label(profile, source->attributes, "cpu_type");
	const char *mhz = profile_find_label(profile, source->attributes, "cpu_mhz");
	g_auto(GStrv) halves = g_strsplit(type ?: "", "/", 2);

	begin(doc, "profile");
	put_text(doc, "schemaversion", "3.1");
	put_token(doc, "cputype", type ? halves[0] : profile_string(profile, source->architecture));
	put_token(doc, "processor",
		  halves[0] ? halves[1] : profile_string(profile, source->cpu_model));
	int32_t last_cpu = 0;
	for (unsigned i = 0; i < report->classes->len; i++)
		last_cpu = MAX(last_cpu, op_report_class(report, i)->cpu);
	if (report->varies[AXIS_CPU])
		put_number(doc, "separatedcpus", (uint64_t)last_cpu + 1);
	if (mhz && g_regex_match_simple("\\A[0-9]{1,9}(\\.[0-9]{1,9})?\\z", mhz, G_REGEX_RAW, 0))
		put_text(doc, "mhz", mhz);
	else
		put_number(doc, "mhz", source->cpu_mhz);
	put_bytes(doc, "title", doc->options->title);

	begin(doc, "options");
	for (const char *const *pair = doc->options->echo; *pair; pair += 2)
		if (pair[1])
			put_bytes(doc, pair[0], pair[1]);
	end(doc);
}

static void write_setups(struct document *doc)
{
	const struct op_report *report = doc->report;
	const struct op_setup none = { .token = "none" };
	bool masked = false;
	begin(doc, "setup");
	for (unsigned i = 0; i < MAX(report->setups->len, 1); i++) {
		const struct op_setup *setup =
			report->setups->len ? op_report_setup(report, i) : &none;
		masked |= setup->mask != 0;
		begin(doc, "eventsetup");
		put_number(doc, "id", i);
		put_text(doc, "eventname", setup->token);
		put_number(doc, "unitmask", setup->mask);
		put_number(doc, "setupcount", setup->count);
		end(doc);
	}
	end(doc);

	bool many_events = report->setups->len > 1;
	doc->has_classes =
		report->classes->len && (report->classes->len > 1 || many_events || masked);
	if (!doc->has_classes)
		return;
	begin(doc, "classes");
	for (unsigned i = 0; i < report->classes->len; i++) {
		const struct op_class *class = op_report_class(report, i);
		begin(doc, "class");
		put_class(doc, "name", i);
		if (report->varies[AXIS_CPU] && class->cpu >= 0)
			put_number(doc, "cpu", class->cpu);
		if (many_events)
			put_number(doc, "event", class->setup);
		if (masked)
			put_number(doc, "mask", op_report_setup(report, class->setup)->mask);
		end(doc);
	}
	end(doc);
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
static uint32_t begin_symbol(struct document *doc, const struct op_row *row)
{
	uint64_t key[] = { (uintptr_t)row->symbol,
			   doc->by_thread ? 0 : (uintptr_t)row->module->owner };
	uint32_t id = table_intern(&doc->entry_keys, key) - 1;
	if (id == doc->entries->len)
		g_array_append_vals(doc->entries, &(struct entry){ row->symbol, g_ptr_array_new() },
				    1);
	begin(doc, "symbol");
	put_number(doc, "idref", id);
	return id;
}

static bool is_in_binary(const struct document *doc, const struct op_module *module)
{
	return !doc->by_thread && module->image == module->owner->app;
}

static void write_arcs(struct document *doc, const char *name, const struct op_row *row,
		       const GArray *arcs)
{
	// The schema allows modules or symbols here, but not both.
	bool wrapped = !is_in_binary(doc, row->module);
	for (unsigned i = 0; arcs && i < arcs->len; i++)
		wrapped |= g_array_index(arcs, struct op_arc, i).row->module != row->module;

	begin(doc, name);
	for (unsigned i = 0; arcs && i < arcs->len; i++) {
		const struct op_arc *arc = &g_array_index(arcs, struct op_arc, i);
		if (wrapped) {
			begin(doc, "module");
			put_text(doc, "name", arc->row->module->image);
		}
		begin_symbol(doc, arc->row);
		if (arc->self)
			put_text(doc, "self", "true");
		write_counts(doc, arc->counts);
		end(doc);
		if (wrapped)
			end(doc);
	}
	end(doc);
}

static void write_rows(struct document *doc, const struct op_module *module)
{
	for (unsigned i = 0; i < module->rows->len; i++) {
		struct op_row *row = module->rows->pdata[i];
		struct entry *entry = entry_at(doc, begin_symbol(doc, row));
		if (row->details) {
			put_number(doc, "detaillo", entry->nr_details);
			entry->nr_details += row->details->len;
			put_number(doc, "detailhi", entry->nr_details - 1);
			g_ptr_array_add(entry->rows, row);
		}
		if (doc->report->options.call_graph) {
			write_arcs(doc, "callers", row, row->callers);
			write_arcs(doc, "callees", row, row->callees);
		}
		write_counts(doc, row->counts);
		end(doc);
	}
}

static void write_modules(struct document *doc, const struct op_owner *owner)
{
	for (unsigned i = 0; i < owner->modules->len; i++) {
		const struct op_module *module = owner->modules->pdata[i];
		if (is_in_binary(doc, module) || !module->rows->len)
			continue;
		begin(doc, "module");
		put_text(doc, "name", module->image);
		write_counts_or_zero(doc, module->counts);
		write_rows(doc, module);
		end(doc);
	}
}

static void write_binary(struct document *doc, const struct op_owner *owner)
{
	const struct op_module *own = NULL;
	for (unsigned i = 0; i < owner->modules->len; i++)
		if (is_in_binary(doc, owner->modules->pdata[i]))
			own = owner->modules->pdata[i];

	begin(doc, "binary");
	put_text(doc, "name", owner->app);
	// Without a count of its own, Eclipse would give the binary its first module's.
	write_counts_or_zero(doc, own ? own->counts : NULL);
	if (own)
		write_rows(doc, own);
	write_modules(doc, owner);
	end(doc);
}

/** Writes the process of threads[0], and returns how many threads it has. */
static unsigned write_process(struct document *doc, struct op_owner **threads, unsigned most)
{
	unsigned len = 0;
	begin(doc, "process");
	put_number(doc, "pid", MAX(threads[0]->tgid, 0));
	put_text(doc, "name", threads[0]->app);
	for (; len < most && threads[len]->tgid == threads[0]->tgid &&
	       threads[len]->app == threads[0]->app;
	     len++)
		write_counts_or_zero(doc, threads[len]->counts);
	for (unsigned i = 0; i < len; i++) {
		begin(doc, "thread");
		put_number(doc, "tid",
			   threads[i]->tid >= 0 ? threads[i]->tid : MAX(threads[i]->tgid, 0));
		write_counts_or_zero(doc, threads[i]->counts);
		write_modules(doc, threads[i]);
		end(doc);
	}
	end(doc);
	return len;
}

static void write_empty_binary(struct document *doc)
{
	const struct analysis *analysis = doc->report->analysis;
	const struct profile *profile = analysis->profile;
	uint32_t target = profile_source(profile, profile_len(profile, TABLE_SOURCE) > 1)->target;
	begin(doc, "binary");
	put_text(doc, "name", target ? analysis_text(analysis, target) : NOTHING);
	write_count(doc, 0, 0);
	end(doc);
}

static void write_owners(struct document *doc)
{
	g_autoptr(GPtrArray) owners = op_report_listed_owners(doc->report);
	for (unsigned i = 0; i < owners->len; i++)
		doc->by_thread |= ((struct op_owner *)owners->pdata[i])->tgid >= 0;
	if (!owners->len)
		write_empty_binary(doc);
	for (unsigned i = 0; i < owners->len;) {
		if (doc->by_thread)
			i += write_process(doc, (struct op_owner **)owners->pdata + i,
					   owners->len - i);
		else
			write_binary(doc, owners->pdata[i++]);
	}
}

static void write_symbol_table(struct document *doc)
{
	const struct op_symbol nothing = { .name = NOTHING, .file = "" };
	begin(doc, "symboltable");
	for (unsigned id = 0; id < MAX(doc->entries->len, 1); id++) {
		const struct op_symbol *symbol =
			doc->entries->len ? entry_at(doc, id)->symbol : &nothing;
		begin(doc, "symboldata");
		put_number(doc, "id", id);
		put_text(doc, "name", symbol->name);
		if (doc->options->lines && *symbol->file) {
			put_text(doc, "file", symbol->file);
			put_number(doc, "line", MIN(symbol->line, INT32_MAX));
		}
		put_address(doc, "startingaddr", symbol->address);
		end(doc);
	}
	end(doc);
}

static void write_detail(struct document *doc, uint32_t id, const struct op_detail *detail,
			 const char *symbol_file)
{
	const struct analysis *analysis = doc->report->analysis;
	begin(doc, "detaildata");
	put_number(doc, "id", id);
	put_address(doc, "vmaoffset",
		    detail->frame ? analysis_frame_address(analysis, detail->frame) : 0);
	const struct site *site = op_frame_site(analysis, detail->frame);
	if (doc->options->lines && site->file) {
		const char *file = analysis_text(analysis, site->file);
		if (strcmp(file, symbol_file) != 0)
			put_text(doc, "file", file);
		put_number(doc, "line", MIN(site->line, INT32_MAX));
	}
	write_count(doc, detail->class, detail->samples);
	end(doc);
}

static void write_detail_table(struct document *doc)
{
	bool any = false;
	begin(doc, "detailtable");
	for (unsigned id = 0; id < doc->entries->len; id++) {
		const struct entry *entry = entry_at(doc, id);
		if (!entry->nr_details)
			continue;
		any = true;
		begin(doc, "symboldetails");
		put_number(doc, "id", id);
		for (unsigned i = 0, next = 0; i < entry->rows->len; i++) {
			const GArray *details = ((struct op_row *)entry->rows->pdata[i])->details;
			for (unsigned j = 0; j < details->len; j++)
				write_detail(doc, next++,
					     &g_array_index(details, struct op_detail, j),
					     entry->symbol->file);
		}
		end(doc);
	}
	if (!any) {
		begin(doc, "symboldetails");
		put_number(doc, "id", 0);
		write_detail(doc, 0, &(struct op_detail){ 0 }, "");
		end(doc);
	}
	end(doc);
}

/** The stored binary of a symbol's object, if its offsets are those of that file; else 0. */
static uint32_t code_blob(const struct analysis *analysis, const struct op_symbol *symbol)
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
		const struct op_symbol *symbol = entry_at(doc, id)->symbol;
		uint32_t blob = code_blob(analysis, symbol);
		if (!blob)
			continue;
		void *key = GUINT_TO_POINTER(blob);
		if (!g_hash_table_contains(files, key))
			g_hash_table_insert(files, key,
					    blob_read(analysis->profile, blob, NULL)
						    ?: g_bytes_new(NULL, 0));
		const char *code = g_bytes_get_region(g_hash_table_lookup(files, key), 1,
						      symbol->offset, symbol->size);
		if (!code || symbol->size > INT_MAX)
			continue;
		if (!any)
			begin(doc, "bytestable");
		any = true;
		begin(doc, "bytes");
		put_number(doc, "id", id);
		check(doc, xmlTextWriterWriteBinHex(doc->writer, code, 0, symbol->size));
		end(doc);
	}
	if (any)
		end(doc);
}

/** A failed write is left for the owner of @out to report: libxml2 would print it. */
static int write_to_file(void *out, const char *bytes, int size)
{
	fwrite(bytes, 1, size, out);
	return size;
}

bool op_xml_write(const struct op_report *report, const struct op_xml_options *options, FILE *out,
		  GError **error)
{
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct entry));
	g_array_set_clear_func(entries, entry_clear);
	struct document doc = {
		.report = report,
		.options = options,
		.writer = xmlNewTextWriter(xmlOutputBufferCreateIO(write_to_file, NULL, out, NULL)),
		.entries = entries,
	};
	table_init(&doc.entry_keys, 2 * sizeof(uint64_t));
	check(&doc, xmlTextWriterSetIndent(doc.writer, 1));
	check(&doc, xmlTextWriterStartDocument(doc.writer, NULL, "UTF-8", NULL));

	write_notes(&doc);
	begin_profile(&doc);
	write_setups(&doc);
	write_owners(&doc);
	write_symbol_table(&doc);
	if (report->options.details)
		write_detail_table(&doc);
	if (options->bytes)
		write_bytes_table(&doc);

	check(&doc, xmlTextWriterEndDocument(doc.writer));
	xmlFreeTextWriter(doc.writer);
	table_clear(&doc.entry_keys);
	return !doc.failed || fail(error, ERROR_SYSTEM, "libxml2 could not write the document");
}

static bool write_export(const struct analysis *analysis, const struct export_options *options,
			 FILE *out, GError **error)
{
	struct op_options arrangement = {
		.merge = MERGE_CPU | MERGE_TID | MERGE_TGID | MERGE_UNIT_MASK | MERGE_PERIOD,
		.threads_own = true,
		.weight = options->weight,
		.details = true,
	};
	struct op_xml_options layout = {
		.title = options->title ?: "opar export --format xml",
		.echo = (const char *const[]){ "debuginfo", "true", "details", "true", NULL },
		.lines = true,
	};
	g_autoptr(OpReport) report = op_report_build(analysis, &arrangement);
	return op_xml_write(report, &layout, out, error);
}

const struct export_format export_xml = {
	.name = "xml",
	.summary = "OProfile's opreport XML, with addresses and lines",
	.write = write_export,
};
