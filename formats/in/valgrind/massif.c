// Massif's snapshots of the heap. Each gives totals, and some a tree whose root is the allocator
// and whose children are callers. Analysis finds a series' peak by its first value, so that is all
// of the memory, by which massif and ms_print find it too.
#include <inttypes.h>

#include "base/error.h"
#include "formats/in/common/importer.h"

// Massif itself takes a peak's tree only if it is this much above the last one.
#define PEAK_INACCURACY 0.01

enum field {
	FIELD_HEAP,
	FIELD_EXTRA,
	FIELD_STACKS,
	FIELD_TIME,
	NR_FIELDS
};

static const char *const field_keys[NR_FIELDS] = { "mem_heap_B=", "mem_heap_extra_B=",
						   "mem_stacks_B=", "time=" };

static const char *const part_names[FIELD_TIME] = { "[heap]", "[heap overhead]", "[stacks]" };

/** A node of the tree whose children are still to come. */
struct open_node {
	int64_t children_left, bytes_left;
};

struct allocation {
	int64_t bytes;
	uint32_t stack;
};

struct massif {
	struct importer *importer;
	const struct line_reader *lines;
	char *program;
	int64_t time_scale; // nanoseconds for a unit of the file's time
	int64_t last_time;
	uint32_t tree_series, totals_series, thread;
	bool has_trees;
	int64_t peak, peak_with_tree;

	// The snapshot being read, which is added only once it is whole.
	bool in_snapshot, in_tree;
	int64_t fields[NR_FIELDS];
	GArray *nodes;	     // of struct open_node, from the root
	GArray *frames;	     // of those nodes but the root
	GArray *allocations; // of struct allocation
};

static bool recognize(const struct input *input)
{
	g_auto(LineReader) lines = line_reader_of_head(input);
	bool has_description = false;
	while (line_reader_next(&lines)) {
		char *line = lines.line;
		if (scan_key(&line, "time_unit:"))
			return true;
		// The command can be longer than the head.
		if (scan_prefix(&line, "cmd:") && lines.unterminated)
			return has_description;
		if (scan_prefix(&line, "desc:"))
			has_description = !strstr(line, " cache:");
		if (line == lines.line && *line != '#')
			return false;
	}
	return false;
}

static bool take_time_unit(struct massif *massif, const char *unit, GError **error)
{
	struct importer *importer = massif->importer;
	if (!g_strv_contains((const char *[]){ "i", "ms", "B", NULL }, unit))
		return fail(error, ERROR_INVALID, "the time unit '%s' is not i, ms or B", unit);
	if (importer->source)
		return fail(error, ERROR_INVALID, "a second run starts; import each by itself");
	struct source source = {
		.attributes = profile_push_label(importer->profile, 0, "time_unit", unit),
	};
	importer_add_source(importer, source, "massif", massif->program);
	massif->time_scale = g_str_equal(unit, "ms") ? 1000000 : 1;
	if (*unit == 'i')
		importer_add_remark(importer, "each nanosecond stands for an instruction");
	if (*unit == 'B')
		importer_add_remark(importer,
				    "each nanosecond stands for a byte allocated or freed");
	massif->thread =
		importer_add_thread(importer, NUMBER_UNKNOWN, NUMBER_UNKNOWN, massif->program);
	unsigned flags = SERIES_LEVEL | SERIES_UNCOUNTED;
	struct series trees = { .shape = SHAPE_STACKS, .flags = flags }, totals = trees;
	importer_add_value(importer, &trees, "memory", "bytes");
	importer_add_value(importer, &trees, "heap", "bytes");
	massif->tree_series = importer_add_series(importer, trees);
	importer_add_value(importer, &totals, "memory-total", "bytes");
	importer_add_value(importer, &totals, "heap-total", "bytes");
	importer_add_value(importer, &totals, "heap-extra", "bytes");
	importer_add_value(importer, &totals, "stacks", "bytes");
	massif->totals_series = importer_add_series(importer, totals);
	return true;
}

static void add_sample(struct massif *massif, uint32_t series, uint32_t stack,
		       const int64_t *values)
{
	struct sample sample = { .series = series,
				 .stack = stack,
				 .thread = massif->thread,
				 .has = SAMPLE_HAS_TIME,
				 .time = massif->last_time,
				 .count = values[0],
				 .values = values };
	profile_add_sample(massif->importer->profile, &sample);
}

/** Adds @bytes under the name of the part of memory that they are in. */
static void add_part(struct massif *massif, uint32_t series, enum field part, int64_t bytes)
{
	struct importer *importer = massif->importer;
	int64_t values[1 + FIELD_TIME] = { bytes };
	values[1 + part] = bytes;
	uint32_t frame = importer_named_frame(importer, 0, part_names[part], NULL, 0);
	add_sample(massif, series, profile_push_frame(importer->profile, 0, frame), values);
}

static void add_tree(struct massif *massif)
{
	int64_t rest[FIELD_TIME];
	memcpy(rest, massif->fields, sizeof(rest));
	for (unsigned i = 0; i < massif->allocations->len; i++) {
		const struct allocation *entry =
			&g_array_index(massif->allocations, struct allocation, i);
		add_sample(massif, massif->tree_series, entry->stack,
			   (int64_t[]){ entry->bytes, entry->bytes });
		rest[FIELD_HEAP] -= entry->bytes;
	}
	for (enum field part = 0; part < FIELD_TIME; part++)
		if (rest[part] > 0)
			add_part(massif, massif->tree_series, part, rest[part]);
}

static bool end_snapshot(struct massif *massif, GError **error)
{
	int64_t time, total = 0;
	for (int i = 0; i < NR_FIELDS; i++)
		if (massif->fields[i] == NUMBER_UNKNOWN)
			return fail(error, ERROR_INVALID, "the snapshot lacks %s", field_keys[i]);
	if (__builtin_mul_overflow(massif->fields[FIELD_TIME], massif->time_scale, &time) ||
	    time > INT64_MAX / 2)
		return fail(error, ERROR_LIMIT, "the snapshot's time is past 2^62");
	// Samples of one time are one snapshot, so two in the same millisecond must be set apart.
	massif->last_time = MAX(time, massif->last_time + 1);
	for (enum field part = 0; part < FIELD_TIME; part++) {
		if (__builtin_add_overflow(total, massif->fields[part], &total))
			return fail(error, ERROR_LIMIT, "the snapshot's size is past 2^63");
		if (massif->fields[part] || part == FIELD_HEAP)
			add_part(massif, massif->totals_series, part, massif->fields[part]);
	}
	massif->peak = MAX(massif->peak, total);
	if (massif->in_tree || !massif->has_trees) {
		massif->peak_with_tree = MAX(massif->peak_with_tree, total);
		add_tree(massif);
	}
	g_array_set_size(massif->allocations, 0);
	massif->in_snapshot = massif->in_tree = false;
	return true;
}

/** The parenthesis that pairs with the last character of @text. Paths and names hold others. */
static char *last_group(char *text)
{
	if (!g_str_has_suffix(text, ")"))
		return NULL;
	int depth = 0;
	for (char *at = text + strlen(text) - 1; at > text; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth)
			return at[-1] == ' ' ? at : NULL;
	}
	return NULL;
}

/** Reads "0x4005D0: name (file.c:12)", "0x4005D0: name (in /lib/x.so)" or a summary of places. */
static uint32_t add_frame(struct importer *importer, char *text)
{
	uint64_t address;
	if (g_str_has_prefix(text, "in ") && strstr(text, " below "))
		return importer_named_frame(importer, 0, "[below threshold]", NULL, 0);
	if (scan_prefix(&text, "0x") && scan_digits(&text, 16, &address))
		scan_prefix(&text, ": ");
	uint32_t object = 0, line = 0;
	char *group = last_group(text);
	g_autofree char *file = group ? g_strndup(group + 1, strlen(group) - 2) : NULL;
	char *path = file;
	if (file && (scan_prefix(&path, "in ") || scan_prefix(&path, "within ")))
		object = importer_add_object(importer, path, NULL);
	else if (file)
		line = split_line_number(file);
	if (object || line || (file && g_str_has_suffix(group, ":0)")))
		group[-1] = '\0';
	return importer_named_frame(importer, object, g_str_equal(text, "???") ? NULL : text,
				    line ? file : NULL, line);
}

static struct open_node *last_node(const struct massif *massif)
{
	return &g_array_index(massif->nodes, struct open_node, massif->nodes->len - 1);
}

/** Bytes that none of a node's callers accounts for were allocated by a stack that ends there. */
static bool close_nodes(struct massif *massif, GError **error)
{
	while (massif->nodes->len && !last_node(massif)->children_left) {
		struct allocation entry = { .bytes = last_node(massif)->bytes_left };
		bool is_empty_heap = massif->nodes->len == 1 && !massif->allocations->len;
		if (entry.bytes || is_empty_heap) {
			if (!importer_add_stack(massif->importer, massif->frames, &entry.stack,
						error))
				return false;
			g_array_append_val(massif->allocations, entry);
		}
		g_array_set_size(massif->nodes, massif->nodes->len - 1);
		g_array_set_size(massif->frames, MAX(massif->nodes->len, 1) - 1);
	}
	return massif->nodes->len || end_snapshot(massif, error);
}

static bool take_node(struct massif *massif, char *at, GError **error)
{
	struct open_node node;
	if (!scan_prefix(&at, "n") || !scan_count(&at, &node.children_left) ||
	    !scan_prefix(&at, ": ") || !scan_count(&at, &node.bytes_left) || (*at && *at != ' '))
		return fail(error, ERROR_INVALID,
			    "expected a node such as 'n2: 4096 0x4005D0: main'");
	if (massif->lines->unterminated && !g_str_has_suffix(at, ")") &&
	    !g_str_has_suffix(at, "etc."))
		return fail(error, ERROR_INVALID, "it is cut short");
	if (massif->nodes->len) {
		struct open_node *parent = last_node(massif);
		if (node.bytes_left > parent->bytes_left)
			return fail(error, ERROR_INVALID,
				    "callers hold more bytes than their callee");
		parent->children_left--;
		parent->bytes_left -= node.bytes_left;
		uint32_t frame = add_frame(massif->importer, skip_spaces(at));
		g_array_append_val(massif->frames, frame);
	}
	g_array_append_val(massif->nodes, node);
	return close_nodes(massif, error);
}

static bool take_field(struct massif *massif, char *line, GError **error)
{
	for (int i = 0; i < NR_FIELDS; i++)
		if (scan_prefix(&line, field_keys[i]))
			return parse_count(line, &massif->fields[i]) ||
			       fail(error, ERROR_INVALID, "%s is not followed by a whole number",
				    field_keys[i]);
	if (g_str_equal(line, "heap_tree=empty"))
		return end_snapshot(massif, error);
	massif->in_tree =
		g_str_equal(line, "heap_tree=detailed") || g_str_equal(line, "heap_tree=peak");
	return massif->in_tree || fail(error, ERROR_INVALID, "expected a field of the snapshot");
}

static bool take_line(void *user, char *line, GError **error)
{
	struct massif *massif = user;
	line = skip_spaces(line);
	if (*line == '#') {
		// A rule of dashes stands before each snapshot's number, never at the end.
		return !massif->lines->unterminated ||
		       fail(error, ERROR_INVALID, "it is cut short");
	}
	if (massif->in_tree)
		return take_node(massif, line, error);
	if (massif->in_snapshot)
		return take_field(massif, line, error);
	if (scan_prefix(&line, "desc:"))
		return true;
	if (scan_prefix(&line, "cmd:")) {
		g_free(massif->program);
		massif->program = command_program(line);
		return true;
	}
	if (scan_prefix(&line, "time_unit:"))
		return take_time_unit(massif, skip_spaces(line), error);
	if (!massif->importer->source || !scan_prefix(&line, "snapshot="))
		return fail(error, ERROR_INVALID, "expected %s",
			    massif->importer->source ? "'snapshot='" : "'time_unit:'");
	for (int i = 0; i < NR_FIELDS; i++)
		massif->fields[i] = NUMBER_UNKNOWN;
	massif->in_snapshot = true;
	return true;
}

static void explain_peak(const struct massif *massif)
{
	if (massif->peak - massif->peak_with_tree > massif->peak * PEAK_INACCURACY)
		importer_remark(massif->importer,
				"massif took no tree at the peak of %" PRId64
				" bytes, so 'memory' and 'heap' show the largest snapshot that has "
				"one; --detailed-freq=1 gives each a tree",
				massif->peak);
}

static bool read_massif(struct importer *importer, GError **error)
{
	struct line_reader *lines = importer_open_lines(importer);
	g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(struct open_node));
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GArray) allocations = g_array_new(false, false, sizeof(struct allocation));
	struct massif massif = { importer,	   lines,
				 .last_time = -1,  .nodes = nodes,
				 .frames = frames, .allocations = allocations };
	massif.has_trees = line_reader_holds(lines, "heap_tree=detailed") ||
			   line_reader_holds(lines, "heap_tree=peak");
	bool ok = line_reader_each(lines, take_line, &massif, error);
	g_free(massif.program);
	if (!ok)
		return false;
	if (!importer->source)
		return fail(error, ERROR_INVALID, "line %" PRIu64 ": it ends within its header",
			    lines->number);
	if (lines->cut || massif.in_snapshot || massif.last_time < 0)
		importer_mark_cut(importer, "line", lines->number);
	explain_peak(&massif);
	importer_add_span(importer, massif.last_time + 1);
	return true;
}

const struct import_format import_massif = {
	.name = "massif",
	.summary = "massif's heap snapshots",
	.recognize = recognize,
	.read = read_massif,
};
