// Which symbol a frame belongs to, and what that symbol is called.
#include <string.h>

#include "analyze/views/apps/stages.h"
#include "archive/model/profile_copy.h"
#include "archive/symbols/ambiguity.h"
#include "archive/symbols/java_names.h"
#include "base/text.h"

struct symbol_key {
	uint64_t offset;
	uint32_t object;
	uint32_t name;	  // str, of a symbol
	uint32_t routine; // one more than its index, for code that has a name and no symbol
	uint32_t unused;
};

const char *app_shown_path(const struct app_options *options, const char *path)
{
	return options->long_names || !*text_base_name(path) ? path : text_base_name(path);
}

static struct app_symbol *symbol_new(const struct app_symbols *symbols, uint32_t frame,
				     uint32_t routine_index)
{
	struct app_report *report = symbols->report;
	const struct analysis *analysis = report->analysis;
	const struct profile *profile = analysis->profile;
	const struct routine *routine = &analysis->routines[routine_index];
	uint32_t object = profile_frame(profile, frame)->object;

	struct app_symbol *symbol = g_new(struct app_symbol, 1);
	*symbol = (struct app_symbol){
		.image = app_report_keep(report, app_object_image(analysis, object)),
		.file = routine->file,
		.definition = routine->file,
		.line = routine->line,
		.object = object,
		.routine = routine_index,
		.named = routine->named,
	};
	if (analysis->names[frame].symbol) {
		const struct symbol *row = profile_symbol(profile, analysis->names[frame].symbol);
		symbol->linkage_name = analysis_text(analysis, row->name);
		symbol->name = g_hash_table_lookup(symbols->demangled, GUINT_TO_POINTER(row->name))
				       ?: symbol->linkage_name;
		// The symbol of folded functions is that of just one of them.
		if (name_is_ambiguous(routine->name))
			symbol->name = routine->name;
		symbol->address = symbol->offset = row->offset;
		symbol->size = row->size;
		object_facts_address(object_facts_at(analysis->objects, object), row->offset,
				     &symbol->address);
	} else if (routine->named || !object) {
		symbol->linkage_name =
			*routine->linkage_name ? routine->linkage_name : routine->name;
		g_autofree char *method = java_spell_method(symbol->linkage_name, true);
		symbol->name = app_report_keep(report, report->options.mangled ? symbol->linkage_name : method ?: routine->name);
	} else {
		symbol->name = symbol->linkage_name = symbol->image;
	}
	if (symbol->named && analysis->is_unverified[object]) {
		g_autofree char *marked = g_strconcat(symbol->name, UNVERIFIED_MARK, NULL);
		symbol->name = app_report_keep(report, marked);
	}
	return symbol;
}

void app_symbols_init(struct app_symbols *symbols, struct app_report *report)
{
	symbols->report = report;
	symbols->demangled = app_demangle_all(report);
	symbols->by_frame = g_new0(uint32_t, profile_len(report->analysis->profile, TABLE_FRAME));
	table_init(&symbols->keys, sizeof(struct symbol_key));
}

void app_symbols_clear(struct app_symbols *symbols)
{
	g_free(symbols->by_frame);
	g_hash_table_unref(symbols->demangled);
	table_clear(&symbols->keys);
}

uint32_t app_symbols_find(struct app_symbols *symbols, uint32_t frame)
{
	if (symbols->by_frame[frame])
		return symbols->by_frame[frame] - 1;

	struct app_report *report = symbols->report;
	const struct analysis *analysis = report->analysis;
	uint32_t routine = analysis->sites[analysis->first_site[frame]].routine;
	struct symbol_key key = { .object = profile_frame(analysis->profile, frame)->object };
	if (analysis->names[frame].symbol) {
		const struct symbol *row =
			profile_symbol(analysis->profile, analysis->names[frame].symbol);
		key.offset = row->offset;
		key.name = row->name;
	} else if (analysis->routines[routine].named || !key.object) {
		// OProfile has one row for all of an image's code that lacks symbols.
		key.routine = routine + 1;
	}

	uint32_t id = table_intern(&symbols->keys, &key);
	if (id > report->all_symbols->len)
		g_ptr_array_add(report->all_symbols, symbol_new(symbols, frame, routine));
	symbols->by_frame[frame] = id;
	return id - 1;
}

void app_symbols_locate_entries(struct app_report *report)
{
	const struct analysis *analysis = report->analysis;
	g_autoptr(Profile) profile = profile_copy_objects(analysis->profile);
	g_autoptr(GPtrArray) symbols = g_ptr_array_new();
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	for (unsigned i = 0; i < report->all_symbols->len; i++) {
		struct app_symbol *symbol = report->all_symbols->pdata[i];
		if (!symbol->size || !*symbol->file)
			continue;
		struct frame entry = { symbol->offset, symbol->object, FRAME_EXACT };
		uint32_t frame = profile_add_frame(profile, &entry);
		g_array_append_val(frames, frame);
		g_ptr_array_add(symbols, symbol);
	}

	g_autofree struct frame_name *names = g_new0(struct frame_name, frames->len);
	symbolize(profile, (const uint32_t *)frames->data, frames->len,
		  &analysis->options->symbolize, analysis->feedback, names);
	for (unsigned i = 0; i < symbols->len; i++) {
		const struct location *location = profile_location(profile, names[i].location);
		struct app_symbol *symbol = symbols->pdata[i];
		if (!location->file)
			continue;
		g_autofree char *file = text_clean(profile_string(profile, location->file));
		symbol->file = app_report_keep(report, file);
		symbol->line = location->line;
	}
}
