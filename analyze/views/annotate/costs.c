// Adds up the samples by function, line and frame. Each of those is a cell. The cells that a frame
// adds to are listed once, so that walking the stacks takes no look-ups.
#include "analyze/tally/inclusive.h"
#include "analyze/tally/tally.h"
#include "analyze/views/annotate/private.h"

/** A whole function has only `function`, and a line over all functions lacks it. */
struct cell_key {
	uint32_t function;   // index plus one
	uint32_t file, line; // index plus one
	uint32_t frame;
};

struct cell {
	uint32_t routine;	      // whose line it is
	uint32_t last_self, last_row; // the tally row that was last counted, plus one
};

struct mark {
	uint32_t cell;
	bool innermost;
};

struct cells {
	struct annotation *annotation;
	const struct analysis *analysis;
	uint32_t *function_of; // by routine: index plus one, or 0
	struct table keys;
	GArray *cells;	      // of struct cell, by key
	GArray *marks;	      // of struct mark
	uint32_t *first_mark; // by frame, and one more
	struct cost *costs;
};

struct cost *annotation_new_costs(struct annotation *annotation, size_t count)
{
	struct cost *costs = g_new0(struct cost, count * annotation->analysis->nr_events + 1);
	g_ptr_array_add(annotation->private->blocks, costs);
	return costs;
}

static struct line_costs cell_costs(const struct cells *cells, uint32_t cell)
{
	size_t nr_events = cells->analysis->nr_events;
	struct cost *first = cells->costs + 3 * nr_events * cell;
	return (struct line_costs){ first, first + nr_events, first + 2 * nr_events };
}

static void add_mark(struct cells *cells, struct cell_key key, uint32_t routine, bool innermost)
{
	struct mark mark = { table_intern(&cells->keys, &key), innermost };
	if (mark.cell == cells->cells->len)
		g_array_append_val(cells->cells, (struct cell){ routine });
	g_array_append_val(cells->marks, mark);
}

/** Marks the lines from @first, a site of @function, down to the innermost site. */
static void mark_lines(struct cells *cells, uint32_t function, uint32_t first, uint32_t end)
{
	const struct analysis *analysis = cells->analysis;
	for (uint32_t i = first; i < end; i++) {
		const struct site *site = &analysis->sites[i];
		uint32_t object = profile_frame(analysis->profile, site->frame)->object;
		const struct source_file *file =
			source_files_get(cells->annotation->private->sources, object,
					 profile_string(analysis->profile, site->file));
		if (file)
			add_mark(cells, (struct cell_key){ function, file->index + 1, site->line },
				 site->routine, i + 1 == end);
	}
}

static void mark_frame(struct cells *cells, uint32_t frame)
{
	const struct analysis *analysis = cells->analysis;
	uint32_t end = analysis->first_site[frame + 1];
	bool outermost = true;
	for (uint32_t i = analysis->first_site[frame]; i < end; i++) {
		uint32_t routine = analysis->sites[i].routine;
		uint32_t function = cells->function_of[routine];
		if (!function)
			continue;
		add_mark(cells, (struct cell_key){ function }, routine, i + 1 == end);
		add_mark(cells, (struct cell_key){ function, .frame = frame }, routine, true);
		mark_lines(cells, function, i, end);
		if (outermost)
			mark_lines(cells, 0, i, end);
		outermost = false;
	}
}

/** Marks the frames of the selected stacks and arcs. No others need have been named. */
static void mark_frames(struct cells *cells, const struct tally *tally)
{
	const struct profile *profile = cells->analysis->profile;
	uint32_t nr_frames = profile_len(profile, TABLE_FRAME);
	g_autofree bool *stack_seen = g_new0(bool, profile_len(profile, TABLE_STACK));
	g_autofree bool *frame_seen = g_new0(bool, nr_frames);
	for (uint32_t row = 0; row < tally->nr_rows; row++)
		for (uint32_t stack = tally->keys[row].stack; stack && !stack_seen[stack];
		     stack = profile_stack(profile, stack)->parent)
			stack_seen[stack] = frame_seen[profile_stack(profile, stack)->frame] = true;
	profile_for_each(profile, TABLE_ARC, id)
		frame_seen[profile_arc(profile, id)->caller] |=
			analysis_arc_event(cells->analysis, profile_arc(profile, id)) >= 0;

	cells->first_mark = g_new0(uint32_t, nr_frames + 1);
	for (uint32_t frame = 0; frame < nr_frames; frame++) {
		if (frame_seen[frame])
			mark_frame(cells, frame);
		cells->first_mark[frame + 1] = cells->marks->len;
	}
}

static void count_frame(struct cells *cells, uint32_t frame, bool leaf, const struct tally *tally,
			uint32_t row)
{
	for (uint32_t i = cells->first_mark[frame]; i < cells->first_mark[frame + 1]; i++) {
		const struct mark *mark = &g_array_index(cells->marks, struct mark, i);
		struct cell *cell = &g_array_index(cells->cells, struct cell, mark->cell);
		struct line_costs costs = cell_costs(cells, mark->cell);
		if (leaf && mark->innermost && cell->last_self != row + 1) {
			cell->last_self = row + 1;
			costs_add(cells->analysis, costs.self, tally_costs(tally, row));
		}
		if (cell->last_row == row + 1)
			continue;
		cell->last_row = row + 1;
		costs_add(cells->analysis, costs.total, tally_costs(tally, row));
		if (leaf)
			costs_add(cells->analysis, costs.with_inlined, tally_costs(tally, row));
	}
}

static void count_stacks(struct cells *cells, const struct tally *tally)
{
	const struct profile *profile = cells->analysis->profile;
	for (uint32_t row = 0; row < tally->nr_rows; row++) {
		uint32_t leaf = tally->keys[row].stack;
		for (uint32_t stack = leaf; stack; stack = profile_stack(profile, stack)->parent)
			count_frame(cells, profile_stack(profile, stack)->frame, stack == leaf,
				    tally, row);
	}
}

/** Adds what passed along each arc to the total of its call, by the rule of inclusive_from_arcs().
 */
static void count_arcs(struct cells *cells)
{
	const struct analysis *analysis = cells->analysis;
	g_autofree uint32_t *cycles = arc_cycles_find(analysis);
	g_autofree uint32_t *last_arc = g_new0(uint32_t, cells->keys.len);
	profile_for_each(analysis->profile, TABLE_ARC, id) {
		const struct arc *arc = profile_arc(analysis->profile, id);
		int event = analysis_arc_event(analysis, arc);
		uint32_t caller = analysis->sites[analysis_arc_caller(analysis, arc)].routine;
		uint32_t callee = analysis->sites[analysis_arc_callee(analysis, arc)].routine;
		if (event < 0 || cycles[caller] == cycles[callee])
			continue;
		for (uint32_t i = cells->first_mark[arc->caller];
		     i < cells->first_mark[arc->caller + 1]; i++) {
			uint32_t cell = g_array_index(cells->marks, struct mark, i).cell;
			if (last_arc[cell] != id)
				cost_add(&cell_costs(cells, cell).total[event],
					 analysis_arc_cost(analysis, arc));
			last_arc[cell] = id;
		}
	}
}

static void publish_cell(const struct cells *cells, uint32_t id)
{
	struct annotation *annotation = cells->annotation;
	const struct cell_key *key = table_row(&cells->keys, id);
	struct line_costs costs = cell_costs(cells, id);
	if (key->frame) {
		struct sampled_frame sampled = { key->function - 1, key->frame, costs };
		g_array_append_val(annotation->private->sampled_frames, sampled);
	} else if (key->file) {
		struct source_file *file = annotation->files->pdata[key->file - 1];
		uint32_t routine = g_array_index(cells->cells, struct cell, id).routine;
		struct annotated_line line = { file, key->line,
					       cells->analysis->routines[routine].name, costs };
		GArray *lines = key->function ? annotation->functions[key->function - 1].lines
					      : file->lines;
		g_array_append_val(lines, line);
		source_file_expect_line(file, key->line);
	} else {
		annotation->functions[key->function - 1].costs = costs;
	}
}

void annotation_add_costs(struct annotation *annotation)
{
	const struct analysis *analysis = annotation->analysis;
	g_autofree uint32_t *function_of = g_new0(uint32_t, analysis->nr_routines);
	for (uint32_t i = 0; i < annotation->nr_functions; i++)
		function_of[annotation->functions[i].routine] = i + 1;
	g_autoptr(GArray) all = g_array_new(false, true, sizeof(struct cell));
	g_autoptr(GArray) marks = g_array_new(false, false, sizeof(struct mark));
	struct cells cells = { annotation, analysis, function_of, .cells = g_array_set_size(all, 1),
			       .marks = marks };
	table_init(&cells.keys, sizeof(struct cell_key));

	g_autoptr(Tally) tally = tally_build(analysis, 0);
	mark_frames(&cells, tally);
	cells.costs = annotation_new_costs(annotation, 3 * (size_t)cells.keys.len);
	count_stacks(&cells, tally);
	count_arcs(&cells);
	for (uint32_t id = 1; id < cells.keys.len; id++)
		publish_cell(&cells, id);

	table_clear(&cells.keys);
	g_free(cells.first_mark);
}
