// A flame graph as a picture. It has no script: the page of html.c is the one that zooms.
#include <libdeflate.h>
#include <math.h>
#include <string.h>

#include "analyze/events/measure.h"
#include "analyze/quality/quality.h"
#include "analyze/views/diff/diff.h"
#include "base/error.h"
#include "base/quantity.h"
#include "formats/out/encoders/text_table.h"
#include "formats/out/encoders/xml_stream.h"
#include "formats/out/export.h"

#define WIDTH 1200
#define MARGIN 10
#define HEADING_HEIGHT 90
#define LEGEND_BASELINE 79
#define LONGEST_LEGEND_NAME 40
#define ROW_HEIGHT 17
#define CHARACTER_WIDTH 6.7 // of an 11px monospace font
#define NARROWEST_BOX 0.1
// Deep down, hair-thin towers would only make the picture long.
#define DEEP_ROWS 50
#define NARROWEST_DEEP_BOX 3
#define LONGEST_TOOLTIP_NAME 1000
#define NEUTRAL_COLOUR 0xe2e5ea
#define KERNEL_COLOUR 0xb998e7
#define OTHER_COLOUR 0xc7cad1

// The page's, for the busiest objects in turn.
static const unsigned object_colours[] = { 0xfab785, 0x98c6e7, 0x98e7bf, 0xfae285, 0xe798b2 };
#define NR_COLOURS G_N_ELEMENTS(object_colours)

struct box {
	double x, width; // 0 wide if it is not drawn
	double before;	 // the baseline's share of the same path
	double change;	 // 0 unless the function changed beyond noise
};

struct flame {
	const struct analysis *analysis;
	const struct export_options *options;
	bool by_weight;
	const struct call_tree *tree;
	const struct diff *diff; // with the baseline, or NULL
	struct box *boxes;	 // by node
	uint32_t depth;		 // of the deepest box
	double greatest_change;
	double vanished;	       // the baseline's share in stacks that are gone
	uint32_t coloured[NR_COLOURS]; // the objects that have those colours
	unsigned nr_coloured;
	struct xml_stream xml;
};

static double share_of(const struct flame *flame, struct cost part, struct cost all)
{
	return percent_of(cost_amount(part, flame->by_weight), cost_amount(all, flame->by_weight));
}

static double node_share(const struct flame *flame, uint32_t node)
{
	return share_of(flame, call_tree_total(flame->tree, node, 0),
			call_tree_total(flame->tree, 0, 0));
}

static const char *node_name(const struct flame *flame, uint32_t node)
{
	const struct call_node *at = &flame->tree->nodes[node];
	if (!flame->diff || !node)
		return at->name;
	return flame->diff->match->functions[flame->diff->match->after[at->routine]].label;
}

static void lay_out(struct flame *flame)
{
	const struct call_tree *tree = flame->tree;
	g_autofree double *next_x = g_new0(double, tree->nr_nodes);
	next_x[0] = MARGIN;
	for (uint32_t node = 0; node < tree->nr_nodes; node++) {
		uint32_t parent = tree->nodes[node].parent;
		double width = CLAMP(node_share(flame, node), 0, 100) / 100 * (WIDTH - 2 * MARGIN);
		double x = next_x[parent];
		next_x[parent] += width;
		next_x[node] = x;
		double least =
			tree->nodes[node].depth > DEEP_ROWS ? NARROWEST_DEEP_BOX : NARROWEST_BOX;
		if (width >= least && (!node || flame->boxes[parent].width)) {
			flame->boxes[node] = (struct box){ x, width };
			flame->depth = MAX(flame->depth, tree->nodes[node].depth);
		}
	}
}

static bool compare(struct flame *flame, const struct call_tree_options *shape, GError **error)
{
	const struct diff_event *event = &flame->diff->events[0];
	if (event->after)
		return fail(error, ERROR_NOT_FOUND,
			    "%s cannot be compared with the baseline; try --event %s",
			    flame->analysis->events[0].name, event->name);
	struct cost gone;
	g_autofree struct node_change *changes =
		diff_call_tree(flame->diff, event, flame->tree, *shape, &gone);
	flame->vanished = share_of(flame, gone, changes[0].before);
	for (uint32_t node = 0; node < flame->tree->nr_nodes; node++) {
		struct box *box = &flame->boxes[node];
		box->before = share_of(flame, changes[node].before, changes[0].before);
		if (box->width && changes[node].significant)
			box->change = node_share(flame, node) * event->share_factor - box->before;
		flame->greatest_change = fmax(flame->greatest_change, fabs(box->change));
	}
	return true;
}

static unsigned rgb(unsigned red, unsigned green, unsigned blue)
{
	return red << 16 | green << 8 | blue;
}

static bool is_kernel(const struct flame *flame, uint32_t object)
{
	uint32_t kind = profile_object(flame->analysis->profile, object)->kind;
	return kind == OBJECT_KERNEL || kind == OBJECT_MODULE || kind == OBJECT_BPF;
}

static const struct routine *node_routine(const struct flame *flame, uint32_t node)
{
	uint32_t routine = flame->tree->nodes[node].routine;
	return routine == NO_ROUTINE ? NULL : &flame->analysis->routines[routine];
}

/** Gives the colours to the objects that cover most of the picture. */
static void choose_colours(struct flame *flame)
{
	uint32_t nr_objects = profile_len(flame->analysis->profile, TABLE_OBJECT);
	g_autofree double *areas = g_new0(double, nr_objects + 1);
	for (uint32_t node = 0; node < flame->tree->nr_nodes; node++) {
		const struct routine *routine = node_routine(flame, node);
		if (routine && *routine->object_path && !is_kernel(flame, routine->object))
			areas[routine->object] += flame->boxes[node].width;
	}
	while (flame->nr_coloured < NR_COLOURS) {
		uint32_t largest = 0;
		for (uint32_t object = 1; object < nr_objects; object++)
			if (areas[object] > areas[largest])
				largest = object;
		if (!areas[largest])
			return;
		flame->coloured[flame->nr_coloured++] = largest;
		areas[largest] = 0;
	}
}

static unsigned object_colour(const struct flame *flame, uint32_t object)
{
	if (is_kernel(flame, object))
		return KERNEL_COLOUR;
	for (unsigned i = 0; i < flame->nr_coloured; i++)
		if (flame->coloured[i] == object)
			return object_colours[i];
	return flame->nr_coloured ? OTHER_COLOUR : object_colours[0];
}

/** @change is from -1 for the greatest fall to 1 for the greatest growth. */
static unsigned change_colour(double change)
{
	unsigned fade = 225 - 115 * sqrt(fabs(change));
	return change > 0 ? rgb(250, fade, fade) : rgb(fade, (fade + 245) / 2 - 10, 250);
}

static unsigned box_colour(const struct flame *flame, uint32_t node)
{
	if (flame->boxes[node].change)
		return change_colour(flame->boxes[node].change / flame->greatest_change);
	const struct routine *routine = node_routine(flame, node);
	if (flame->options->baseline || !routine)
		return NEUTRAL_COLOUR;
	// Functions of one object differ a little, so that neighbours can be told apart.
	unsigned shade = libdeflate_crc32(0, routine->name, strlen(routine->name)) % 20;
	return object_colour(flame, routine->object) - rgb(shade / 4, shade, shade);
}

/** Returns as much of @name as fits so many columns. */
static char *fit_name(const char *name, unsigned columns)
{
	const char *cut = name;
	unsigned used = 0;
	for (const char *at = name; *at; at = g_utf8_next_char(at)) {
		if (used < columns)
			cut = at;
		used += 1 + g_unichar_iswide(g_utf8_get_char(at));
		if (used > columns)
			return g_strdup_printf("%.*s…", (int)(cut - name), name);
	}
	return g_strdup(name);
}

/** As fit_name(), but the scope gives way before the function's own name. */
static char *fit_function(const char *name, unsigned columns)
{
	const char *start, *end;
	text_find_own_name(name, &start, &end);
	if (start == name || g_utf8_strlen(name, end - name) + (*end != '\0') <= (long)columns)
		return fit_name(name, columns);
	g_autofree char *own = g_strconcat("…", start + strspn(start, ":."), NULL);
	return fit_name(own, columns);
}

static char *describe_cost(const struct flame *flame, uint32_t node)
{
	struct cost cost = call_tree_total(flame->tree, node, 0);
	quantity_text text;
	if (flame->by_weight)
		return g_strdup(quantity_of(text, cost.weight, flame->analysis->events[0].unit));
	return g_strdup(quantity_counted(text, cost.samples, "sample"));
}

static void write_text(struct xml_stream *xml, const char *class, double x, unsigned y,
		       const char *text)
{
	xml_open(xml, "text");
	if (class)
		xml_set(xml, "class", "%s", class);
	xml_set(xml, "x", "%.1f", x);
	xml_set(xml, "y", "%u", y);
	xml_text(xml, text);
	xml_close(xml);
}

static void write_tooltip(struct flame *flame, uint32_t node)
{
	g_autofree char *name = fit_name(node_name(flame, node), LONGEST_TOOLTIP_NAME);
	g_autofree char *cost = describe_cost(flame, node);
	g_autoptr(GString) text = g_string_new(NULL);
	g_string_printf(text, "%s (%s, %.2f%%", name, cost, node_share(flame, node));
	if (flame->options->baseline)
		g_string_append_printf(text, "; %.2f%% before", flame->boxes[node].before);
	xml_open(&flame->xml, "title");
	xml_text(&flame->xml, g_string_append_c(text, ')')->str);
	xml_close(&flame->xml);
}

static void write_box(struct flame *flame, uint32_t node)
{
	struct xml_stream *xml = &flame->xml;
	const struct box *box = &flame->boxes[node];
	unsigned y = HEADING_HEIGHT + flame->tree->nodes[node].depth * ROW_HEIGHT;
	xml_open(xml, "g");
	write_tooltip(flame, node);
	xml_open(xml, "rect");
	xml_set(xml, "x", "%.2f", box->x);
	xml_set(xml, "y", "%u", y);
	xml_set(xml, "width", "%.2f", box->width);
	xml_set(xml, "height", "%u", ROW_HEIGHT);
	xml_set(xml, "fill", "#%06x", box_colour(flame, node));
	xml_close(xml);
	if (box->width > 4 * CHARACTER_WIDTH) {
		g_autofree char *label =
			fit_function(node_name(flame, node), (box->width - 6) / CHARACTER_WIDTH);
		write_text(xml, NULL, box->x + 3, y + 12, label);
	}
	xml_close(xml);
}

static void append_unaccounted(GString *line, const struct comparison *comparison, const char *what)
{
	quantity_text share;
	quantity_percent(share, percent_of(ABS(comparison->unaccounted), comparison->counted));
	if (comparison->unaccounted)
		g_string_append_printf(line, " %s of the %s is %s.", share, what,
				       comparison->unaccounted > 0 ? "unaccounted for"
								   : "sampled in excess");
}

static void append_quality(GString *line, const struct analysis *analysis)
{
	const struct event_quality *quality = quality_of(analysis, 0);
	quantity_text text;
	if (!analysis->quality.complete)
		g_string_append(line, " The input is incomplete.");
	if (quality->lost)
		g_string_append_printf(line, " About %s was lost.",
				       quantity_percent(text, quality_lost_percent(quality)));
	append_unaccounted(line, &quality->audit.cpu_time, "CPU time");
	append_unaccounted(line, &quality->audit.count, "event's count");
}

/** Moves *@x past the entry. One that would leave the picture is left out. */
static void write_legend_entry(struct xml_stream *xml, double *x, unsigned colour, const char *name)
{
	g_autofree char *label = fit_name(name, LONGEST_LEGEND_NAME);
	double end = *x + 14 + g_utf8_strlen(label, -1) * CHARACTER_WIDTH;
	if (end > WIDTH - MARGIN)
		return;
	xml_open(xml, "rect");
	xml_set(xml, "x", "%.1f", *x);
	xml_set(xml, "y", "%u", LEGEND_BASELINE - 9);
	xml_set(xml, "width", "10");
	xml_set(xml, "height", "10");
	xml_set(xml, "fill", "#%06x", colour);
	xml_close(xml);
	write_text(xml, "legend", *x + 14, LEGEND_BASELINE, label);
	*x = end + 16;
}

static bool draws_colour(const struct flame *flame, unsigned colour)
{
	for (uint32_t node = 0; node < flame->tree->nr_nodes; node++) {
		const struct routine *routine = node_routine(flame, node);
		if (routine && flame->boxes[node].width &&
		    object_colour(flame, routine->object) == colour)
			return true;
	}
	return false;
}

static void write_legend(struct flame *flame)
{
	struct xml_stream *xml = &flame->xml;
	double x = MARGIN;
	if (flame->options->baseline) {
		write_legend_entry(xml, &x, change_colour(1), "grew");
		write_legend_entry(xml, &x, change_colour(-1), "shrank");
		write_legend_entry(xml, &x, NEUTRAL_COLOUR, "within noise");
		return;
	}
	for (unsigned i = 0; i < flame->nr_coloured; i++) {
		uint32_t path = profile_object(flame->analysis->profile, flame->coloured[i])->path;
		g_autofree char *name = g_path_get_basename(analysis_text(flame->analysis, path));
		write_legend_entry(xml, &x, object_colours[i], name);
	}
	if (draws_colour(flame, KERNEL_COLOUR))
		write_legend_entry(xml, &x, KERNEL_COLOUR, "kernel");
	if (draws_colour(flame, OTHER_COLOUR))
		write_legend_entry(xml, &x, OTHER_COLOUR, "other");
}

/** What was recorded, or "" if that is unknown or the sources disagree. */
static const char *common_target(const struct analysis *analysis)
{
	uint32_t target = 0;
	profile_for_each(analysis->profile, TABLE_SOURCE, id) {
		if (!analysis->selected_sources[id])
			continue;
		uint32_t own = profile_source(analysis->profile, id)->target;
		if (target && own != target)
			return "";
		target = own;
	}
	return analysis_text(analysis, target);
}

static void write_title(struct flame *flame)
{
	const struct analysis *analysis = flame->analysis;
	const char *target = common_target(analysis);
	const char *kind = flame->options->baseline ? "Differential flame graph" : "Flame graph";
	g_autoptr(GString) title = g_string_new(flame->options->title ?: kind);
	quantity_text date;
	if (*target)
		g_string_append_printf(title, " · %s", target);
	if (analysis->start_time) {
		quantity_date(date, analysis->start_time);
		g_string_append_printf(title, " · %sUTC", g_strdelimit(date, "TZ", ' '));
	}
	write_text(&flame->xml, "title", MARGIN, 24, title->str);
}

static void write_heading(struct flame *flame)
{
	const struct export_options *options = flame->options;
	g_autoptr(GString) line = g_string_new("There are no samples.");
	if (flame->boxes[0].width) {
		const struct event *event = &flame->analysis->events[0];
		g_autofree char *cost = describe_cost(flame, 0);
		g_string_printf(line, "%s of %s.", cost, event->name);
		if (event->shape != SHAPE_STACKS)
			g_string_append(line, " There are no call stacks.");
		else if (options->inverted)
			g_string_append(line,
					" Inverted: callers are below the sampled functions.");
		else
			g_string_append(line, " Each function is above those that it calls.");
	}
	append_quality(line, flame->analysis);
	write_text(&flame->xml, "note", MARGIN, 43, line->str);
	if (!options->baseline)
		return;
	g_autofree char *basis = diff_describe_basis(flame->diff, &flame->diff->events[0]);
	g_string_printf(line, "%s %.1f%% of the baseline was in stacks that are gone.", basis,
			flame->vanished);
	write_text(&flame->xml, "note", MARGIN, 59, line->str);
}

static void write_frame(struct flame *flame)
{
	struct xml_stream *xml = &flame->xml;
	unsigned height = HEADING_HEIGHT + (flame->depth + 1) * ROW_HEIGHT + MARGIN;
	xml_open(xml, "svg");
	xml_set(xml, "xmlns", "http://www.w3.org/2000/svg");
	xml_set(xml, "width", "%u", WIDTH);
	xml_set(xml, "height", "%u", height);
	xml_set(xml, "viewBox", "0 0 %u %u", WIDTH, height);
	xml_open(xml, "style");
	xml_text(xml, "text { font-family: monospace; font-size: 11px; fill: #1b1f27 } "
		      ".title { font-family: sans-serif; font-size: 17px; font-weight: bold } "
		      ".note { font-family: sans-serif; font-size: 12px; fill: #5d6675 } "
		      "g rect { stroke: white; stroke-width: 0.4 } g:hover rect { stroke: black }");
	xml_close(xml);
	xml_open(xml, "rect");
	xml_set(xml, "width", "%u", WIDTH);
	xml_set(xml, "height", "%u", height);
	xml_set(xml, "fill", "white");
	xml_close(xml);
}

static bool write_svg(const struct analysis *analysis, const struct export_options *options,
		      FILE *out, GError **error)
{
	struct diff_options steady = { .confidence = DIFF_DEFAULT_CONFIDENCE };
	g_autoptr(Diff) diff = NULL;
	if (options->baseline && !(diff = diff_build(options->baseline, analysis, &steady, error)))
		return false;
	struct call_tree_options shape = { .inverted = options->inverted,
					   .by_weight = true,
					   .by_name = true,
					   .functions = diff ? diff->match->after : NULL };
	g_autoptr(CallTree) tree = call_tree_build(analysis, &shape);
	g_autofree struct box *boxes = g_new0(struct box, tree->nr_nodes);
	struct flame flame = { analysis, options, options->by_weight[0], tree, diff, boxes };
	lay_out(&flame);
	choose_colours(&flame);
	if (diff && !compare(&flame, &shape, error))
		return false;

	flame.xml = xml_stream_start(out);
	write_frame(&flame);
	write_title(&flame);
	write_heading(&flame);
	write_legend(&flame);
	for (uint32_t node = 0; node < tree->nr_nodes; node++)
		if (boxes[node].width)
			write_box(&flame, node);
	return xml_stream_finish(&flame.xml, error);
}

const struct export_format export_svg = {
	.name = "svg",
	.summary = "a flame graph, also inverted or differential",
	.flags = EXPORT_ONE_EVENT | EXPORT_SHORT_NAMES | EXPORT_NO_ARCS,
	.heeds = EXPORT_INVERTED | EXPORT_TITLE | EXPORT_BASELINE | EXPORT_MEASURE,
	.write = write_svg,
};
