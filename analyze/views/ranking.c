#include "analyze/views/ranking.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/labels.h"
#include "analyze/tally/inclusive.h"
#include "analyze/tally/tally.h"
#include "base/hash.h"
#include "base/row_map.h"
#include "base/text.h"

const char *const key_names[NR_KEYS] = {
	"function", "line", "file", "object", "address",   "thread",
	"process",  "cpu",  "host", "unit",   "container", "pod",
};

// A row is a place in the code and a context. Each has only the fields that the keys ask for.
struct place {
	uint64_t offset;
	uint32_t routine, file, line, path, build_id, frame;
};

struct context {
	uint32_t source, pid, process_name, tid, thread_name, cpu, host;
	uint32_t tenants[NR_TENANTS]; // see tenant_number()
};

struct row_key {
	uint32_t place, context;
};

// What a place met last. A walk touches nothing else until it finds a row to add to.
struct recent {
	uint32_t context, row;
	uint32_t tally_row; // one more than the last that was added to the row's total
};

struct builder {
	const struct analysis *analysis;
	unsigned keys; // a bit for each enum key
	uint32_t *site_places;
	struct table contexts;
	struct row_map costs;	    // by row_key: self, and then total
	GHashTable *tenant_numbers; // by name
	GArray *rows;		    // by the id of a row_key, less one
	struct recent *recents;	    // by place
};

static const struct tally_key nowhere = { .cpu = NUMBER_UNKNOWN };

static bool has_key(const struct builder *builder, enum key key)
{
	return builder->keys & 1U << key;
}

static struct place place_of(const struct builder *builder, const struct site *site)
{
	const struct frame *frame = profile_frame(builder->analysis->profile, site->frame);
	const struct object *object = profile_object(builder->analysis->profile, frame->object);
	struct place place = { 0 };
	// A line's row names a function, so it holds the cost of that one alone.
	if (has_key(builder, KEY_FUNCTION) || has_key(builder, KEY_LINE))
		place.routine = site->routine;
	if (has_key(builder, KEY_LINE))
		place.line = site->line;
	if (has_key(builder, KEY_LINE) || has_key(builder, KEY_FILE))
		place.file = site->file;
	if (has_key(builder, KEY_OBJECT) || has_key(builder, KEY_ADDRESS)) {
		place.path = object->path;
		place.build_id = object->build_id;
	}
	if (has_key(builder, KEY_ADDRESS)) {
		bool has_offset = frame->kind == FRAME_EXACT || frame->kind == FRAME_RETURN;
		place.offset = frame->offset;
		place.frame = has_offset ? 0 : site->frame;
		place.build_id = object->build_id ?: object->instance;
	}
	return place;
}

static uint32_t find_places(struct builder *builder)
{
	const struct analysis *analysis = builder->analysis;
	g_auto(Table) places;
	table_init(&places, sizeof(struct place));
	builder->site_places = g_new(uint32_t, analysis->nr_sites);
	for (uint32_t i = 0; i < analysis->nr_sites; i++) {
		struct place place = place_of(builder, &analysis->sites[i]);
		builder->site_places[i] = table_intern(&places, &place);
	}
	return places.len;
}

// A label of the recording hides what the cgroup tells, as it does for --label.
static const char *tenant_of(const struct analysis *analysis, uint32_t thread, enum tenant tenant)
{
	const struct profile *profile = analysis->profile;
	uint32_t source =
		profile_process(profile, profile_thread(profile, thread)->process)->source;
	return profile_find_label(profile, profile_source(profile, source)->labels,
				  tenant_names[tenant])
		       ?: labels_tenant(analysis, thread, tenant) ?: "[none]";
}

static uint32_t tenant_number(struct builder *builder, uint32_t thread, enum tenant tenant)
{
	GHashTable *numbers = builder->tenant_numbers;
	char *name = (char *)tenant_of(builder->analysis, thread, tenant);
	if (!g_hash_table_contains(numbers, name))
		g_hash_table_insert(numbers, name, GUINT_TO_POINTER(g_hash_table_size(numbers)));
	return GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
}

static uint32_t find_context(struct builder *builder, const struct tally_key *key)
{
	const struct profile *profile = builder->analysis->profile;
	const struct thread *thread = profile_thread(profile, key->thread);
	const struct process *process =
		profile_process(profile, analysis_process(builder->analysis, key->thread));
	struct context context = {
		.cpu = key->cpu,
		.host = profile_source(profile, key->source)->host,
	};
	if (has_key(builder, KEY_PROCESS) || has_key(builder, KEY_THREAD)) {
		context.source = process->source;
		context.pid = process->pid;
	}
	for (enum tenant tenant = 0; tenant < NR_TENANTS; tenant++)
		if (has_key(builder, KEY_UNIT + tenant))
			context.tenants[tenant] = tenant_number(builder, key->thread, tenant);
	if (has_key(builder, KEY_PROCESS))
		context.process_name = process->name;
	if (has_key(builder, KEY_THREAD)) {
		context.tid = thread->tid;
		context.thread_name = thread->name;
	}
	return table_intern(&builder->contexts, &context);
}

static inline struct recent *find_row(struct builder *builder, uint32_t site, uint32_t context,
				      const struct tally_key *sample)
{
	struct row_key key = { builder->site_places[site], context };
	struct recent *recent = &builder->recents[key.place];
	if (recent->context == context)
		return recent;
	uint32_t id = row_map_add(&builder->costs, &key);
	if (id > builder->rows->len) {
		struct ranking_row row = { site, sample->thread, sample->source, sample->cpu };
		g_array_append_val(builder->rows, row);
	}
	*recent = (struct recent){ context, id - 1 };
	return recent;
}

static struct cost *row_costs(const struct builder *builder, uint32_t row)
{
	return row_map_at(&builder->costs, row + 1);
}

// From the leaf outwards, so that a new row is represented by its innermost site.
static void add_tally_row(struct builder *builder, const struct tally *tally, uint32_t index)
{
	const struct analysis *analysis = builder->analysis;
	const struct tally_key *key = &tally->keys[index];
	const struct cost *costs = tally_costs(tally, index);
	uint32_t context = find_context(builder, key), stack = key->stack;
	uint32_t leaf = find_row(builder, analysis_leaf_site(analysis, stack), context, key)->row;
	costs_add(analysis, row_costs(builder, leaf), costs);
	do {
		const struct stack *node = profile_stack(analysis->profile, stack);
		const uint32_t *sites = &analysis->first_site[node->frame];
		for (uint32_t site = sites[1]; site-- > sites[0];) {
			struct recent *recent = find_row(builder, site, context, key);
			if (recent->tally_row != index + 1)
				costs_add(analysis,
					  row_costs(builder, recent->row) + analysis->nr_events,
					  costs);
			recent->tally_row = index + 1;
		}
		stack = node->parent;
	} while (stack);
}

// Returns the row of the frame's innermost site.
static uint32_t find_frame_rows(struct builder *builder, uint32_t frame, uint32_t context)
{
	const uint32_t *sites = &builder->analysis->first_site[frame];
	uint32_t innermost = find_row(builder, sites[1] - 1, context, &nowhere)->row;
	for (uint32_t site = sites[1] - 1; site-- > sites[0];)
		find_row(builder, site, context, &nowhere);
	return innermost;
}

// Without contexts a row is a place, so no stack node need be visited twice.
static void add_stacks(struct builder *builder, uint32_t nr_places)
{
	const struct analysis *analysis = builder->analysis;
	uint32_t nr_stacks = profile_len(analysis->profile, TABLE_STACK);
	uint32_t context = find_context(builder, &nowhere);
	g_autofree bool *visited = g_new0(bool, nr_stacks);
	// By frame: one more than the row of its innermost site, once all its sites have rows.
	g_autofree uint32_t *rows = g_new0(uint32_t, profile_len(analysis->profile, TABLE_FRAME));
	for (uint32_t leaf = 0; leaf < nr_stacks; leaf++) {
		const struct cost *costs = analysis_stack_costs(analysis, leaf);
		if (costs_are_zero(analysis, costs))
			continue;
		uint32_t stack = leaf;
		do {
			const struct stack *node = profile_stack(analysis->profile, stack);
			if (!rows[node->frame])
				rows[node->frame] =
					find_frame_rows(builder, node->frame, context) + 1;
			visited[stack] = true;
			stack = node->parent;
		} while (stack && !visited[stack]);
		uint32_t row = rows[profile_stack(analysis->profile, leaf)->frame] - 1;
		costs_add(analysis, row_costs(builder, row), costs);
	}
	g_autofree struct cost *totals =
		inclusive_from_stacks(analysis, builder->site_places, nr_places);
	for (size_t place = 0; place < nr_places; place++)
		if (builder->recents[place].context)
			costs_add(analysis,
				  row_costs(builder, builder->recents[place].row) +
					  analysis->nr_events,
				  totals + place * analysis->nr_events);
}

// Arcs join functions, so they give totals to rows of functions and to no others.
static void add_arcs(struct builder *builder)
{
	const struct analysis *analysis = builder->analysis;
	g_autofree struct cost *totals = inclusive_from_arcs(analysis);
	g_autofree bool *added = g_new0(bool, analysis->nr_routines);
	uint32_t context = find_context(builder, &nowhere);
	for (uint32_t site = 0; site < analysis->nr_sites; site++) {
		size_t routine = analysis->sites[site].routine;
		const struct cost *costs = totals + routine * analysis->nr_events;
		if (added[routine] || !costs_compare(analysis, costs, no_costs))
			continue;
		added[routine] = true;
		uint32_t row = find_row(builder, site, context, &nowhere)->row;
		costs_add(analysis, row_costs(builder, row) + analysis->nr_events, costs);
	}
}

unsigned ranking_split(const struct ranking_options *options)
{
	unsigned split = TALLY_NO_STACK;
	for (unsigned i = 0; i < options->nr_keys; i++)
		if (options->keys[i] < KEY_THREAD)
			split &= ~TALLY_NO_STACK;
		else
			split |= options->keys[i] == KEY_CPU	? TALLY_CPU
				 : options->keys[i] == KEY_HOST ? TALLY_SOURCE
								: TALLY_THREAD;
	return split;
}

static void add_up(const struct analysis *analysis, struct ranking *ranking)
{
	struct builder builder = {
		.analysis = analysis,
		.tenant_numbers = g_hash_table_new(hash_string, g_str_equal),
		.rows = g_array_new(false, false, sizeof(struct ranking_row)),
	};
	for (unsigned i = 0; i < ranking->options.nr_keys; i++)
		builder.keys |= 1U << ranking->options.keys[i];
	table_init(&builder.contexts, sizeof(struct context));
	row_map_init(&builder.costs, sizeof(struct row_key),
		     2 * sizeof(struct cost) * analysis->nr_events);
	uint32_t nr_places = find_places(&builder);
	builder.recents = g_new0(struct recent, nr_places);

	unsigned split = ranking_split(&ranking->options);
	if (split) {
		g_autoptr(Tally) tally = tally_build(analysis, split);
		for (uint32_t i = 0; i < tally->nr_rows; i++)
			add_tally_row(&builder, tally, i);
	} else {
		add_stacks(&builder, nr_places);
	}
	if (builder.keys == 1U << KEY_FUNCTION && profile_len(analysis->profile, TABLE_ARC) > 1)
		add_arcs(&builder);

	ranking->nr_rows = builder.rows->len;
	ranking->rows = (struct ranking_row *)g_array_free(builder.rows, false);
	for (uint32_t i = 0; i < ranking->nr_rows; i++) {
		ranking->rows[i].self = row_costs(&builder, i);
		ranking->rows[i].total = ranking->rows[i].self + analysis->nr_events;
	}
	ranking->costs = (struct cost *)g_array_free(builder.costs.values, false);
	g_hash_table_unref(builder.tenant_numbers);
	table_clear(&builder.contexts);
	table_clear(&builder.costs.keys);
	g_free(builder.site_places);
	g_free(builder.recents);
}

struct ranked_row {
	struct ranking_row row;
	int64_t weight; // the first that the order looks at, which settles most comparisons
	char *name;	// of all its keys
};

struct sort_rules {
	const struct analysis *analysis;
	const struct ranking_options *options;
};

static int compare_rows(const void *left, const void *right, void *user)
{
	const struct ranked_row *a = left, *b = right;
	const struct sort_rules *rules = user;
	if (a->weight != b->weight)
		return (a->weight > b->weight) != rules->options->reverse ? -1 : 1;
	int self = costs_compare(rules->analysis, a->row.self, b->row.self);
	int total = costs_compare(rules->analysis, a->row.total, b->row.total);
	enum ranking_order order = rules->options->order;
	int result = order == ORDER_SELF ? self ?: total : order == ORDER_TOTAL ? total ?: self : 0;
	result = result ?: strcmp(a->name, b->name) ?: self;
	return rules->options->reverse ? -result : result;
}

static char *row_name(const struct analysis *analysis, const struct ranking_options *options,
		      const struct ranking_row *row)
{
	GString *name = g_string_new(NULL);
	for (unsigned i = 0; i < options->nr_keys; i++) {
		g_autofree char *label = ranking_label(analysis, row, options->keys[i]);
		g_string_append_c(g_string_append(name, label), '\t');
	}
	return g_string_free(name, false);
}

static void rank(const struct analysis *analysis, struct ranking *ranking)
{
	const struct ranking_options *options = &ranking->options;
	g_autofree struct ranked_row *ranked = g_new(struct ranked_row, ranking->nr_rows + 1);
	uint32_t count = 0;
	for (uint32_t i = 0; i < ranking->nr_rows; i++) {
		const struct ranking_row *row = &ranking->rows[i];
		const struct cost *costs = options->order == ORDER_TOTAL ? row->total : row->self;
		if (costs_reach(analysis, costs, options->threshold))
			ranked[count++] = (struct ranked_row){
				*row, options->order == ORDER_NAME ? 0 : costs->weight,
				row_name(analysis, options, row)
			};
	}
	g_qsort_with_data(ranked, count, sizeof(*ranked), compare_rows,
			  &(struct sort_rules){ analysis, options });
	for (uint32_t i = 0; i < count; i++) {
		ranking->rows[i] = ranked[i].row;
		g_free(ranked[i].name);
	}
	count = MIN(count, options->limit ?: count);
	ranking->nr_hidden = ranking->nr_rows - count;
	ranking->nr_rows = count;
}

struct ranking *ranking_build(const struct analysis *analysis,
			      const struct ranking_options *options)
{
	struct ranking *ranking = g_new0(struct ranking, 1);
	ranking->options = *options;
	add_up(analysis, ranking);
	rank(analysis, ranking);
	return ranking;
}

struct ranking *ranking_by(const struct analysis *analysis, enum key key)
{
	return ranking_build(analysis, &(struct ranking_options){ .keys = { key }, .nr_keys = 1 });
}

void ranking_free(struct ranking *ranking)
{
	g_free(ranking->rows);
	g_free(ranking->costs);
	g_free(ranking);
}

static char *known_or_not(const char *text)
{
	return g_strdup(*text ? text : "[unknown]");
}

static char *task_label(const char *name, int32_t id, bool exists)
{
	if (!exists || id == NUMBER_UNKNOWN)
		return known_or_not(name);
	return g_strdup_printf("%s%s(%d)", name, *name ? " " : "", id);
}

static char *address_label(const struct analysis *analysis, const struct site *site)
{
	const struct routine *routine = &analysis->routines[site->routine];
	uint32_t kind = profile_frame(analysis->profile, site->frame)->kind;
	if (kind != FRAME_EXACT && kind != FRAME_RETURN)
		return g_strdup(routine->named ? "[no address]" : routine->name);
	return g_strdup_printf("%s+0x%" PRIx64, text_base_name(routine->object_path),
			       analysis_frame_address(analysis, site->frame));
}

char *ranking_label(const struct analysis *analysis, const struct ranking_row *row, enum key key)
{
	const struct site *site = &analysis->sites[row->site];
	const struct routine *routine = &analysis->routines[site->routine];
	const struct thread *thread = profile_thread(analysis->profile, row->thread);
	const struct process *process = profile_process(analysis->profile, thread->process);
	const char *file = analysis_text(analysis, site->file);
	switch (key) {
	case KEY_FUNCTION:
		return g_strdup(routine->name);
	case KEY_LINE:
		return *file ? g_strdup_printf("%s:%u", file, site->line) : g_strdup("[no line]");
	case KEY_FILE:
		return known_or_not(file);
	case KEY_OBJECT:
		return known_or_not(routine->object_path);
	case KEY_ADDRESS:
		return address_label(analysis, site);
	case KEY_THREAD:
		return task_label(analysis_command(analysis, row->thread), thread->tid,
				  row->thread);
	case KEY_PROCESS:
		return task_label(analysis_text(analysis, process->name), process->pid,
				  thread->process);
	case KEY_CPU:
		return row->cpu == NUMBER_UNKNOWN ? known_or_not("")
						  : g_strdup_printf("%d", row->cpu);
	case KEY_UNIT ... KEY_POD:
		return text_clean(tenant_of(analysis, row->thread, (enum tenant)(key - KEY_UNIT)));
	default:
		return known_or_not(analysis_text(
			analysis, profile_source(analysis->profile, row->source)->host));
	}
}
