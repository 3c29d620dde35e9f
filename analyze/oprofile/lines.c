#include "analyze/oprofile/lines.h"

#include <string.h>

#include "base/hash.h"
#include "base/sorted.h"

static void line_free(void *data)
{
	struct op_line *line = data;
	g_clear_pointer(&line->counts, g_array_unref);
	g_clear_pointer(&line->entries, g_ptr_array_unref);
	g_free(line);
}

static void file_free(void *data)
{
	struct op_file *file = data;
	g_clear_pointer(&file->counts, g_array_unref);
	g_hash_table_unref(file->lines);
	g_free(file);
}

static struct op_line *line_of(struct op_file *file, uint32_t number)
{
	struct op_line *line = g_hash_table_lookup(file->lines, GUINT_TO_POINTER(number));
	if (!line) {
		line = g_new0(struct op_line, 1);
		g_hash_table_insert(file->lines, GUINT_TO_POINTER(number), line);
	}
	return line;
}

static void add_details(const struct app_report *report, const GArray *details, GHashTable *by_path,
			GPtrArray *files)
{
	for (unsigned i = 0; details && i < details->len; i++) {
		const struct app_detail *detail = &g_array_index(details, struct app_detail, i);
		const struct site *site = app_frame_site(report->analysis, detail->frame);
		if (!site->file)
			continue;
		const char *path = analysis_text(report->analysis, site->file);
		struct op_file *file = g_hash_table_lookup(by_path, path);
		if (!file) {
			file = g_new(struct op_file, 1);
			*file = (struct op_file){ path, SOURCE_MISSING,
						  .lines = g_hash_table_new_full(hash_direct, NULL,
										 NULL, line_free) };
			g_hash_table_insert(by_path, (void *)path, file);
			g_ptr_array_add(files, file);
		}
		file->samples += detail->samples;
		app_counts_add(&file->counts, detail->class, detail->samples);
		app_counts_add(&line_of(file, site->line)->counts, detail->class, detail->samples);
	}
}

static int compare_files(const void *left, const void *right)
{
	const struct op_file *a = *(void *const *)left, *b = *(void *const *)right;
	return COMPARE(b->samples, a->samples) ?: strcmp(a->path, b->path);
}

// The counts of several builds share one listing, so the text must suit them all.
static void offer_text(struct op_file *file, const struct source_file *text)
{
	if (!file || text->state == SOURCE_MISSING)
		return;
	if (file->text && !g_string_equal(file->text->characters, text->characters))
		file->state = SOURCE_MISMATCH;
	file->state = file->text ? MAX(file->state, text->state) : text->state;
	file->text = text;
}

GPtrArray *op_files_gather(const struct app_report *report, const struct annotation *annotation)
{
	GPtrArray *files = g_ptr_array_new_with_free_func(file_free);
	g_autoptr(GHashTable) by_path = g_hash_table_new(hash_string, g_str_equal);
	for (unsigned i = 0; i < report->rows->len; i++)
		add_details(report, ((struct app_row *)report->rows->pdata[i])->details, by_path,
			    files);
	for (unsigned i = 0; i < report->rows->len; i++) {
		struct app_row *row = report->rows->pdata[i];
		struct op_file *file = g_hash_table_lookup(by_path, row->symbol->file);
		if (!file)
			continue;
		struct op_line *line = line_of(file, row->symbol->line);
		if (!line->entries)
			line->entries = g_ptr_array_new();
		g_ptr_array_add(line->entries, row);
	}
	for (unsigned i = 0; i < annotation->files->len; i++) {
		const struct source_file *text = annotation->files->pdata[i];
		offer_text(g_hash_table_lookup(by_path, text->path), text);
	}
	g_ptr_array_sort(files, compare_files);
	return files;
}

GArray *op_routines(const struct app_report *report)
{
	GArray *routines = g_array_new(false, false, sizeof(uint32_t));
	g_autofree bool *seen = g_new0(bool, report->analysis->nr_routines);
	for (unsigned i = 0; i < report->rows->len; i++) {
		const struct app_symbol *symbol =
			((struct app_row *)report->rows->pdata[i])->symbol;
		if (symbol->named && !seen[symbol->routine])
			g_array_append_val(routines, symbol->routine);
		seen[symbol->routine] = true;
	}
	return routines;
}
