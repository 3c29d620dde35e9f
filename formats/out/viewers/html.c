// The page: viewer/page/ with a profile put into it. page/model/data.js describes the parts.
#include <libdeflate.h>
#include <stddef.h>
#include <stdlib.h>

#include "analyze/charging/own.h"
#include "analyze/tally/inclusive.h"
#include "analyze/views/call_graph.h"
#include "analyze/views/inventory.h"
#include "analyze/views/lane_options.h"
#include "analyze/views/sample_grid.h"
#include "formats/out/annotation.h"
#include "formats/out/diff.h"
#include "formats/out/documents/json_facts.h"
#include "formats/out/export.h"
#include "formats/out/viewers/html_waits.h"

#define DATA_MARK "<!-- data -->"
#define DEFAULT_LISTINGS 30

static const unsigned char template[] = {
#include "page.inc"
	0
};

struct page {
	const struct analysis *analysis;
	const struct export_options *options;
	struct sample_grid *grid;
	struct annotation *annotation;	// of the hottest functions
	struct annotation *source_only; // of the others that have source
	const struct diff *diff;	// the one being written
};

static void write_event_kinds(struct json_stream *stream, const struct analysis *analysis)
{
	json_t *timed = json_array(), *levels = json_array();
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		const struct event *event = &analysis->events[i];
		json_array_append_new(timed, json_boolean(event->timed));
		json_array_append_new(levels, json_boolean(event_is_level(analysis, event)));
	}
	json_stream_put(stream, "timed", timed);
	json_stream_put(stream, "levels", levels);
}

static void write_objects(struct json_stream *stream, const struct analysis *analysis)
{
	g_autoptr(GArray) items = inventory_build(analysis);
	json_stream_open_array(stream, "objects");
	for (guint i = 0; i < items->len; i++) {
		const struct inventory_item *item = &g_array_index(items, struct inventory_item, i);
		json_stream_put(stream, NULL,
				json_pack("{ss ss ss ss sb}", "name", item->path, "build_id",
					  item->build_id, "holding", holding_names[item->holding],
					  "reason", item->reason, "has_lines", item->has_lines));
	}
	json_stream_close(stream);
}

// Where there are stacks, the page finds callers itself, for whatever is selected.
static void write_arcs(struct json_stream *stream, const struct page *page)
{
	const struct analysis *analysis = page->analysis;
	g_autoptr(CallGraph) graph = NULL;
	json_stream_open_array(stream, "arcs");
	for (uint32_t event = 0; event < analysis->nr_events; event++) {
		if (analysis->events[event].shape != SHAPE_ARCS)
			continue;
		graph = graph ?: call_graph_build(analysis, false);
		for (uint32_t i = 0; i < graph->nr_edges; i++) {
			const struct call_edge *edge = &graph->edges[i];
			json_stream_put(stream, NULL,
					json_pack("{si si si sI sI}", "event", event, "caller",
						  sample_grid_function(page->grid, edge->caller),
						  "callee",
						  sample_grid_function(page->grid, edge->callee),
						  "calls", (json_int_t)edge->calls, "weight",
						  (json_int_t)edge->costs[event].weight));
		}
	}
	json_stream_close(stream);
}

static void write_arc_totals(struct json_stream *stream, const struct page *page)
{
	const struct analysis *analysis = page->analysis;
	g_autofree struct cost *totals = inclusive_from_arcs(analysis);
	json_stream_open_array(stream, "arc_totals");
	for (size_t i = 0; i < (size_t)analysis->nr_routines * analysis->nr_events; i++) {
		if (!totals[i].samples && !totals[i].weight)
			continue;
		uint32_t caller = sample_grid_function(page->grid, i / analysis->nr_events);
		json_stream_put(stream, NULL,
				json_pack("{si si sI sI}", "event", (int)(i % analysis->nr_events),
					  "caller", caller, "samples",
					  (json_int_t)totals[i].samples, "weight",
					  (json_int_t)totals[i].weight));
	}
	json_stream_close(stream);
}

/** The index of @path among the keys of @paths, to which it is added if new. */
static json_int_t path_index(json_t *paths, const char *path)
{
	if (!json_object_get(paths, path))
		json_object_set_new(paths, path, json_integer(json_object_size(paths)));
	return json_integer_value(json_object_get(paths, path));
}

static void write_functions(struct json_stream *stream, const struct sample_grid *grid)
{
	const GPtrArray *functions = grid->functions;
	json_auto_t *paths = json_object();
	// A comparison's routines are of two analyses, and its page has no switch for own code.
	g_autofree bool *own = grid->match ? NULL : own_find_routines(grid->analysis);
	json_stream_open_array(stream, "function_rows");
	for (guint i = 0; i < functions->len; i++) {
		const struct routine *routine = functions->pdata[i];
		json_int_t object = path_index(paths, routine->object_path);
		bool is_own = i && own && own[routine - grid->analysis->routines];
		bool is_short = i && !g_str_equal(routine->name, routine->full_name);
		const char *label = grid->labels->pdata[i];
		bool has_place = i && !is_short && !g_str_equal(label, routine->name);
		json_stream_put(stream, NULL,
				json_pack("[sIIIbss*]", label, object,
					  path_index(paths, routine->file),
					  (json_int_t)routine->line, is_own,
					  is_short ? routine->full_name : "",
					  has_place ? routine->name : NULL));
	}
	json_stream_close(stream);
	json_stream_open_array(stream, "paths");
	for (void *at = json_object_iter(paths); at; at = json_object_iter_next(paths, at))
		json_stream_put(stream, NULL, json_string(json_object_iter_key(at)));
	json_stream_close(stream);
}

static void put_listed(struct json_stream *stream, const struct page *page,
		       const struct annotation *annotation, bool only_with_text)
{
	for (uint32_t i = 0; i < annotation->nr_functions; i++) {
		const struct annotated_function *function = &annotation->functions[i];
		if (!only_with_text || source_file_text(function->file, 1))
			json_stream_put(
				stream, NULL,
				json_integer(sample_grid_function(page->grid, function->routine)));
	}
}

static void write_listed(struct json_stream *stream, const char *key, const struct page *page,
			 bool only_with_text)
{
	json_stream_open_array(stream, key);
	put_listed(stream, page, page->annotation, only_with_text);
	put_listed(stream, page, page->source_only, only_with_text);
	json_stream_close(stream);
}

// Without their folders, which are no part of the profile.
static json_t *inputs_json(char **paths)
{
	json_t *names = json_array();
	for (; paths && *paths; paths++) {
		g_autofree char *base = g_path_get_basename(*paths);
		json_array_append_new(names, json_clean(base));
	}
	return names;
}

static bool sought_sources(const struct page *page)
{
	const struct profile *profile = page->analysis->profile;
	profile_for_each(profile, TABLE_LINK, id)
		if (profile_link(profile, id)->role == ROLE_SOURCE)
			return true;
	return page->options->source_dirs || page->options->source_maps;
}

static json_t *lane_options_json(const struct sample_grid *grid)
{
	g_autoptr(GPtrArray) options = lane_options_find(grid);
	json_t *lanes = json_array();
	for (guint i = 0; i < options->len; i++)
		json_array_append_new(lanes, options->pdata[i] ? json_strings(options->pdata[i])
							       : json_null());
	return lanes;
}

static json_t *buckets_json(const struct sample_grid *grid)
{
	json_t *edges = json_array(), *gaps = json_array();
	for (guint i = 0; i < grid->edges->len; i++)
		json_array_append_new(edges, json_integer(g_array_index(grid->edges, uint32_t, i)));
	for (guint i = 0; i < grid->gaps->len; i++) {
		const struct bucket_run *gap = &g_array_index(grid->gaps, struct bucket_run, i);
		json_array_append_new(gaps, json_pack("[ii]", gap->first, gap->end));
	}
	int64_t origin = (int64_t)((uint64_t)grid->analysis->origin + grid->axis.start) / 1000000;
	g_autofree char *zero =
		g_strdup_printf("%" G_GINT64_FORMAT, (gint64)grid->analysis->origin);
	return json_pack("{ss sI sI sI sI so so}", "zero", zero, "start",
			 (json_int_t)grid->axis.start, "size", (json_int_t)grid->axis.size, "count",
			 (json_int_t)grid->axis.count, "origin",
			 (json_int_t)(grid->on_clock ? origin : 0), "edges", edges, "gaps", gaps);
}

static void write_summary(const struct page *page, FILE *out)
{
	const struct analysis *analysis = page->analysis;
	const struct sample_grid *grid = page->grid;
	struct json_stream stream = { out };
	g_autofree char *options = selection_describe(&analysis->options->selection);
	json_stream_open_object(&stream, NULL);
	json_stream_put(&stream, "title", json_string(page->options->title ?: ""));
	json_stream_put(&stream, "inverted", json_boolean(page->options->inverted));
	json_stream_put(&stream, "differential", json_boolean(page->options->baseline));
	json_stream_put(&stream, "selection", json_clean(options));
	json_write_facts(&stream, analysis);
	write_event_kinds(&stream, analysis);
	json_stream_put(&stream, "lanes", json_strings(grid->lanes));
	json_stream_put(&stream, "lane_options", lane_options_json(grid));
	json_stream_put(&stream, "buckets", buckets_json(grid));
	write_objects(&stream, analysis);
	write_arcs(&stream, page);
	write_arc_totals(&stream, page);
	html_write_waits(&stream, analysis, page->grid);

	json_stream_put(&stream, "inputs", inputs_json(page->options->inputs));
	json_stream_put(&stream, "sought_sources", json_boolean(sought_sources(page)));
	write_listed(&stream, "listed", page, false);
	write_listed(&stream, "sourced", page, true);
	write_functions(&stream, grid);
	html_write_wait_ranks(&stream, grid, page->options->baseline);
	json_stream_close(&stream);
}

/** Writes one field of each row of @array, a signed number of 4 or 8 bytes. */
static void write_column(struct json_stream *stream, const char *key, GArray *array, size_t offset,
			 size_t size)
{
	json_t *column = json_array();
	for (guint i = 0; i < array->len; i++) {
		const void *field =
			array->data + (size_t)i * g_array_get_element_size(array) + offset;
		json_array_append_new(column, json_integer(size == 4 ? *(const int32_t *)field
								     : *(const int64_t *)field));
	}
	json_stream_put(stream, key, column);
}

#define FIELD(type, field) offsetof(type, field), G_SIZEOF_MEMBER(type, field)

static void write_cells(struct json_stream *stream, const char *key, GArray *cells)
{
	json_stream_open_object(stream, key);
	write_column(stream, "event", cells, FIELD(struct grid_cell, key.event));
	write_column(stream, "lane", cells, FIELD(struct grid_cell, key.lane));
	write_column(stream, "bucket", cells, FIELD(struct grid_cell, key.bucket));
	write_column(stream, "node", cells, FIELD(struct grid_cell, key.node));
	write_column(stream, "samples", cells, FIELD(struct grid_cell, cost.samples));
	write_column(stream, "weight", cells, FIELD(struct grid_cell, cost.weight));
	json_stream_close(stream);
}

static void write_stacks(const struct page *page, FILE *out)
{
	struct json_stream stream = { out };
	json_stream_open_object(&stream, NULL);
	write_column(&stream, "depth", page->grid->nodes, FIELD(struct grid_node, depth));
	write_column(&stream, "function", page->grid->nodes, FIELD(struct grid_node, function));
	write_cells(&stream, "rows", page->grid->cells);
	write_cells(&stream, "activity", page->grid->activity);
	write_cells(&stream, "baseline_rows", page->grid->baseline_cells);
	json_stream_close(&stream);
}

static void write_annotation(const struct page *page, FILE *out)
{
	annotation_write_json(page->annotation, ANNOTATION_DEFAULT_CONTEXT, out);
}

static void write_source_only(const struct page *page, FILE *out)
{
	annotation_write_json(page->source_only, ANNOTATION_DEFAULT_CONTEXT, out);
}

static void write_diff(const struct page *page, FILE *out)
{
	diff_write_json(page->diff, out);
}

// In JSON a "<" can only be in a string, where it may be spelt so that no tag can start.
static void put_plain(const char *json, size_t size, FILE *out)
{
	for (size_t i = 0; i < size; i++)
		if (json[i] == '<')
			fputs("\\u003c", out);
		else
			fputc_unlocked(json[i], out);
}

static void put_packed(const char *json, size_t size, FILE *out)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(4);
	if (!compressor)
		g_error("out of memory");
	size_t room = libdeflate_zlib_compress_bound(compressor, size);
	g_autofree uint8_t *packed = g_malloc(room);
	size_t packed_size = libdeflate_zlib_compress(compressor, json, size, packed, room);
	libdeflate_free_compressor(compressor);
	g_autofree char *text = g_base64_encode(packed, packed_size);
	fputs(text, out);
}

static void embed(const struct page *page, const char *id,
		  void (*write)(const struct page *, FILE *), bool packed, FILE *out)
{
	char *json;
	size_t size;
	FILE *memory = open_memstream(&json, &size);
	if (memory)
		write(page, memory);
	if (!memory || fclose(memory))
		g_error("out of memory");
	fprintf(out, "<script type=\"%s\" id=\"%s\">", packed ? "text/plain" : "application/json",
		id);
	(packed ? put_packed : put_plain)(json, size, out);
	fputs("</script>\n", out);
	free(json);
}

static bool write_html(const struct analysis *analysis, const struct export_options *options,
		       FILE *out, GError **error)
{
	const struct analysis *baseline = options->baseline;
	struct diff_options by_share = { BASIS_STEADY, DIFF_DEFAULT_CONFIDENCE };
	struct diff_options by_amount = { BASIS_ABSOLUTE, DIFF_DEFAULT_CONFIDENCE };
	g_autoptr(Analysis) charged_before = baseline ? html_charge_waits(baseline) : NULL;
	g_autoptr(Analysis) charged_after = baseline ? html_charge_waits(analysis) : NULL;
	const struct analysis *before = charged_before ?: baseline,
			      *after = charged_after ?: analysis;
	g_autoptr(Diff) shares = baseline ? diff_build(before, after, &by_share, error) : NULL;
	g_autoptr(Diff) amounts = shares ? diff_build(before, after, &by_amount, error) : NULL;
	if (baseline && !amounts)
		return false;
	g_autoptr(FunctionMatch) match = baseline ? function_match_build(baseline, analysis) : NULL;
	g_autoptr(SampleGrid) grid = sample_grid_build(analysis, baseline, match, error);
	if (!grid)
		return false;

	g_autoptr(GArray) routines =
		annotation_prominent(analysis, options->top ?: DEFAULT_LISTINGS);
	struct annotation_options wanted = { .source = true,
					     .assembly = !options->no_assembly,
					     .source_dirs = options->source_dirs,
					     .source_maps = options->source_maps };
	g_autoptr(Annotation) annotation = annotation_build(analysis, routines, &wanted);
	g_autoptr(GArray) others = annotation_with_source(
		analysis, routines, options->source_dirs || options->source_maps);
	wanted.assembly = false;
	g_autoptr(Annotation) source_only = annotation_build(analysis, others, &wanted);
	struct page page = { analysis, options, grid, annotation, source_only };
	const char *start = (const char *)template, *mark = strstr(start, DATA_MARK);
	fwrite(start, 1, mark - start, out);
	embed(&page, "summary-data", write_summary, false, out);
	embed(&page, "stack-data", write_stacks, true, out);
	embed(&page, "annotation-data", write_annotation, true, out);
	embed(&page, "source-data", write_source_only, true, out);
	if (baseline) {
		embed(&(struct page){ .diff = shares }, "share-data", write_diff, true, out);
		embed(&(struct page){ .diff = amounts }, "absolute-data", write_diff, true, out);
	}
	fputs(mark + strlen(DATA_MARK), out);
	return true;
}

const struct export_format export_html = {
	.name = "html",
	.summary = "one page with flame graph, timeline, tables and code",
	.flags = EXPORT_SHORT_NAMES | EXPORT_WALL,
	.heeds = EXPORT_INVERTED | EXPORT_TITLE | EXPORT_TOP | EXPORT_BASELINE | EXPORT_SOURCE_DIR |
		 EXPORT_SOURCE_MAP | EXPORT_NO_ASSEMBLY,
	.write = write_html,
};
