// Gives the tally's costs, and the arcs, each to its class and its row.
#include <string.h>

#include "analyze/tally/tally.h"
#include "analyze/views/apps/stages.h"
#include "base/row_map.h"
#include "base/text.h"

struct context {
	bool selected;
	struct app_class class;
	uint32_t class_index; // one more than it; 0 until a sample has been taken
	const char *app;      // NULL if each image is its own
	int32_t tgid, tid;    // of the owner
	bool is_target;
	GHashTable *rows; // a symbol's id to its row's, shifted left over a bit for "selected"
	uint32_t last_symbol, last_row; // the latest of those pairs
};

struct setup_key {
	uint64_t count, mask;
	uint32_t event, unused;
};

/** Texts are kept once each, so their addresses tell them apart. */
struct owner_key {
	uint64_t app;
	int32_t tgid, tid;
};

struct module_key {
	uint64_t owner, image;
};

struct row_key {
	uint64_t module, symbol;
};

struct call_key {
	uint32_t caller, callee, site, class;
};

struct gather {
	struct app_report *report;
	const struct profile *profile;
	struct app_symbols symbols;
	struct row_map contexts; // by app_context
	// A key's id is one more than the index of what it stands for.
	struct table setup_keys, class_keys, owner_keys, module_keys, row_keys, call_keys;
};

/** Finds the setup of an event of a series. Returns false if the filter rejects it. */
static bool find_setup(struct gather *gather, uint32_t event_index, uint32_t series_id,
		       uint32_t *index)
{
	struct app_report *report = gather->report;
	const struct app_options *options = &report->options;
	if (options->filter &&
	    !options->filter->takes_event(options->user, report->analysis, event_index, series_id))
		return false;
	const struct event *event = &report->analysis->events[event_index];
	const struct series *series = profile_series(gather->profile, series_id);

	const char *about = profile_find_label(gather->profile, series->attributes, "description");
	g_autofree char *description = text_clean(about ?: "");

	struct app_setup setup = {
		.name = event->name,
		.description = app_report_keep(report, description),
		.count = app_event_count(report->analysis, event_index, series_id),
		.mask = app_series_mask(gather->profile, series),
		.event = event_index,
	};
	struct setup_key key = {
		.count = options->merge & MERGE_PERIOD ? 0 : setup.count,
		.mask = options->merge & MERGE_UNIT_MASK ? 0 : setup.mask,
		.event = event_index,
	};
	*index = table_intern(&gather->setup_keys, &key) - 1;
	if (*index == report->setups->len)
		g_array_append_val(report->setups, setup);
	return true;
}

/** An event is listed although it was never sampled. */
static void add_setups(struct gather *gather)
{
	const struct analysis *analysis = gather->report->analysis;
	for (uint32_t event = 0, index; event < analysis->nr_events; event++)
		find_setup(gather, event, analysis->events[event].series, &index);
}

static bool is_target(const struct profile *profile, const struct process *process)
{
	const char *target =
		profile_string(profile, profile_source(profile, process->source)->target);
	const char *path =
		profile_string(profile, profile_object(profile, process->executable)->path);
	const char *name = profile_string(profile, process->name);
	const size_t longest_name = 15; // that the kernel keeps
	target = text_base_name(target);
	return *target && (strcmp(target, text_base_name(path)) == 0 ||
			   strncmp(target, name, longest_name) == 0);
}

static struct context context_new(struct gather *gather, const struct app_context *key)
{
	const struct profile *profile = gather->profile;
	const struct app_options *options = &gather->report->options;
	const struct app_filter *filter = options->filter;
	const struct analysis *analysis = gather->report->analysis;
	const struct thread *thread = profile_thread(profile, key->thread);
	const struct process *process = profile_process(profile, thread->process);
	int32_t tid = app_thread_tid(profile, key->thread);
	int32_t tgid = app_thread_tgid(profile, key->thread);

	struct context context = { .tgid = NUMBER_UNKNOWN, .tid = NUMBER_UNKNOWN };
	context.selected =
		find_setup(gather, key->event, key->series, &context.class.setup) &&
		(!filter || (filter->takes_thread(options->user, analysis, key->thread) &&
			     filter->takes_cpu(options->user, key->cpu)));

	uint32_t asked =
		profile_source(profile, profile_series(profile, key->series)->source)->attributes;
	if (!profile_find_label(profile, asked, "separate_thread") || options->merge & MERGE_TGID)
		tgid = tid = NUMBER_UNKNOWN;
	if (options->merge & MERGE_TID)
		tid = NUMBER_UNKNOWN;
	bool by_cpu =
		profile_find_label(profile, asked, "separate_cpu") && !(options->merge & MERGE_CPU);
	context.class.cpu = by_cpu ? key->cpu : NUMBER_UNKNOWN;
	context.class.tgid = options->threads_own ? NUMBER_UNKNOWN : tgid;
	context.class.tid = options->threads_own ? NUMBER_UNKNOWN : tid;
	if (options->threads_own) {
		context.tgid = tgid;
		context.tid = tid;
	}

	const char *app = app_thread_app(analysis, key->thread);
	context.app = app ? app_report_keep(gather->report, app) : NULL;
	context.is_target = is_target(profile, process);
	context.rows = g_hash_table_new(NULL, NULL);
	return context;
}

static struct context *find_context(struct gather *gather, const struct app_context *key)
{
	struct context *context = row_map_get(&gather->contexts, key);
	if (!context->rows)
		*context = context_new(gather, key);
	return context;
}

static uint32_t class_of(struct gather *gather, struct context *context)
{
	if (!context->class_index) {
		context->class_index = table_intern(&gather->class_keys, &context->class);
		if (context->class_index > gather->report->classes->len)
			g_array_append_val(gather->report->classes, context->class);
	}
	return context->class_index - 1;
}

/** Returns what @key stands for in @all, adding @size zeroed bytes for a key that is new. */
static void *find_or_add(struct table *keys, const void *key, GPtrArray *all, size_t size)
{
	uint32_t id = table_intern(keys, key);
	if (id > all->len)
		g_ptr_array_add(all, g_malloc0(size));
	return all->pdata[id - 1];
}

static struct app_module *find_module(struct gather *gather, const struct context *context,
				      const char *image)
{
	struct app_report *report = gather->report;
	const char *app = report->options.sole_app ?: context->app ?: image;
	const char *owner_app = report->options.merge & MERGE_LIB ? image : app;
	struct owner_key owner_key = { (uintptr_t)owner_app, context->tgid, context->tid };
	struct app_owner *owner =
		find_or_add(&gather->owner_keys, &owner_key, report->all_owners, sizeof(*owner));
	owner->app = owner_app;
	owner->tgid = context->tgid;
	owner->tid = context->tid;
	owner->is_target |= context->is_target && owner_app == app;

	struct module_key key = { (uintptr_t)owner, (uintptr_t)image };
	struct app_module *module =
		find_or_add(&gather->module_keys, &key, report->all_modules, sizeof(*module));
	module->image = image;
	module->owner = owner;
	return module;
}

/** Returns a row's index. Whether it is selected depends on the context's application too. */
static uint32_t find_row(struct gather *gather, struct context *context, uint32_t frame,
			 bool *selected)
{
	struct app_report *report = gather->report;
	uint32_t symbol_index = app_symbols_find(&gather->symbols, frame);
	void *slot = GUINT_TO_POINTER(symbol_index + 1);
	uint32_t known = context->last_symbol == symbol_index + 1
				 ? context->last_row
				 : GPOINTER_TO_UINT(g_hash_table_lookup(context->rows, slot));
	if (!known) {
		const struct app_symbol *symbol = report->all_symbols->pdata[symbol_index];
		struct app_module *module = find_module(gather, context, symbol->image);
		const struct app_filter *filter = report->options.filter;
		*selected =
			!filter || filter->takes_symbol(report->options.user, context->app, symbol);

		struct row_key key = { (uintptr_t)module, (uintptr_t)symbol };
		struct app_row *row =
			find_or_add(&gather->row_keys, &key, report->all_rows, sizeof(*row));
		row->symbol = symbol;
		row->module = module;
		row->selected |= *selected;
		module->selected |= *selected;
		known = table_find(&gather->row_keys, &key) << 1 | *selected;
		g_hash_table_insert(context->rows, slot, GUINT_TO_POINTER(known));
	}
	context->last_symbol = symbol_index + 1;
	context->last_row = known;
	*selected = known & 1;
	return (known >> 1) - 1;
}

static void add_call(struct gather *gather, struct context *context, uint32_t caller,
		     uint32_t callee, int64_t samples)
{
	struct app_report *report = gather->report;
	bool caller_selected, callee_selected;
	uint32_t from = find_row(gather, context, caller, &caller_selected);
	uint32_t to = find_row(gather, context, callee, &callee_selected);
	if (!caller_selected && !callee_selected)
		return;

	struct call_key key = { from, to, report->options.call_sites ? caller : 0,
				class_of(gather, context) };
	uint32_t id = table_intern(&gather->call_keys, &key);
	if (id > report->calls->len) {
		struct app_call call = { report->all_rows->pdata[from], report->all_rows->pdata[to],
					 key.site, key.class };
		g_array_append_val(report->calls, call);
	}
	struct app_call *call = &g_array_index(report->calls, struct app_call, id - 1);
	call->samples = (uint64_t)call->samples + samples;
}

static void add_leaf(struct gather *gather, struct context *context, uint32_t stack,
		     int64_t samples)
{
	uint32_t frame = profile_stack(gather->profile, stack)->frame;
	bool selected;
	uint32_t index = find_row(gather, context, frame, &selected);
	if (!selected)
		return;
	struct app_row *row = gather->report->all_rows->pdata[index];
	struct app_detail detail = { frame, class_of(gather, context), samples,
				     profile_frame(gather->profile, frame)->offset };
	app_counts_add(&row->counts, detail.class, samples);
	if (!gather->report->options.details)
		return;
	row->details = row->details ?: g_array_new(false, false, sizeof(detail));
	g_array_append_val(row->details, detail);
}

/** Each adjacent pair of frames counts, so recursion counts repeatedly. */
static void add_calls(struct gather *gather, struct context *context, uint32_t stack,
		      int64_t samples)
{
	const struct profile *profile = gather->profile;
	for (const struct stack *callee = profile_stack(profile, stack); callee->parent;
	     callee = profile_stack(profile, callee->parent))
		add_call(gather, context, profile_stack(profile, callee->parent)->frame,
			 callee->frame, samples);
}

static void for_each_cost(struct gather *gather, const struct tally *tally,
			  void (*add)(struct gather *, struct context *, uint32_t, int64_t))
{
	for (uint32_t row = 0; row < tally->nr_rows; row++)
		for (uint32_t event = 0; event < tally->nr_events; event++) {
			struct cost cost = tally_costs(tally, row)[event];
			if (!cost.samples && !cost.weight)
				continue;
			const struct tally_key *key = &tally->keys[row];
			struct app_context whose = { event, key->series, key->thread, key->cpu };
			struct context *context = find_context(gather, &whose);
			bool by_weight = app_counts_weight(&gather->report->options, event);
			int64_t samples = by_weight ? cost.weight : cost.samples;
			if (context->selected && samples)
				add(gather, context, key->stack, samples);
		}
}

/** Tells threads, CPUs and callers apart only where the report can, which keeps the rows few. */
static struct tally *build_tally(const struct app_report *report)
{
	const struct profile *profile = report->analysis->profile;
	const struct app_options *options = &report->options;
	const struct app_filter *filter = options->filter;
	bool by_thread = false,
	     by_cpu = filter && !filter->takes_cpu(options->user, NUMBER_UNKNOWN);
	profile_for_each(profile, TABLE_SOURCE, id) {
		uint32_t asked = profile_source(profile, id)->attributes;
		by_thread |= profile_find_label(profile, asked, "separate_thread") &&
			     !(options->merge & (MERGE_TID | MERGE_TGID));
		by_cpu |= profile_find_label(profile, asked, "separate_cpu") &&
			  !(options->merge & MERGE_CPU);
	}
	g_autofree uint32_t *threads = g_new0(uint32_t, profile_len(profile, TABLE_THREAD));
	g_autofree uint32_t *firsts = g_new0(uint32_t, profile_len(profile, TABLE_PROCESS));
	uint32_t first_unwanted = 0;
	profile_for_each(profile, TABLE_THREAD, id) {
		bool is_wanted =
			!filter || filter->takes_thread(options->user, report->analysis, id);
		uint32_t *first =
			is_wanted ? &firsts[profile_thread(profile, id)->process] : &first_unwanted;
		threads[id] = *first = by_thread && is_wanted ? id : *first ?: id;
	}
	unsigned split = TALLY_SERIES | (by_cpu ? TALLY_CPU : 0) |
			 (options->call_graph || options->call_sites ? 0 : TALLY_LEAF_ONLY);
	return tally_build_cells(report->analysis,
				 &(struct cell_options){ split, .threads = threads });
}

static void add_arcs(struct gather *gather)
{
	const struct app_report *report = gather->report;
	profile_for_each(gather->profile, TABLE_ARC, id) {
		const struct arc *arc = profile_arc(gather->profile, id);
		int event = analysis_arc_event(report->analysis, arc);
		if (event < 0)
			continue;
		struct app_context key = { event, arc->series, arc->thread, arc->cpu };
		struct context *context = find_context(gather, &key);
		bool as_calls = !(arc->has & ARC_HAS_COST) ||
				(report->options.call_sites && arc->has & ARC_HAS_CALLS);
		if (context->selected)
			add_call(gather, context, arc->caller, arc->callee,
				 as_calls ? arc->calls : arc->count);
	}
}

void app_report_gather(struct app_report *report)
{
	struct gather gather = { report, report->analysis->profile };
	row_map_init(&gather.contexts, sizeof(struct app_context), sizeof(struct context));
	const struct {
		struct table *table;
		size_t row_size;
	} tables[] = {
		{ &gather.setup_keys, sizeof(struct setup_key) },
		{ &gather.class_keys, sizeof(struct app_class) },
		{ &gather.owner_keys, sizeof(struct owner_key) },
		{ &gather.module_keys, sizeof(struct module_key) },
		{ &gather.row_keys, sizeof(struct row_key) },
		{ &gather.call_keys, sizeof(struct call_key) },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		table_init(tables[i].table, tables[i].row_size);
	app_symbols_init(&gather.symbols, report);

	add_setups(&gather);
	g_autoptr(Tally) tally = build_tally(report);
	for_each_cost(&gather, tally, add_leaf);
	if (report->options.call_graph || report->options.call_sites) {
		for_each_cost(&gather, tally, add_calls);
		add_arcs(&gather);
	}

	app_symbols_clear(&gather.symbols);
	for (uint32_t id = 1; id < gather.contexts.keys.len; id++)
		g_hash_table_unref(((struct context *)row_map_at(&gather.contexts, id))->rows);
	row_map_clear(&gather.contexts);
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		table_clear(tables[i].table);
}
