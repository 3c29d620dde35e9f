#include "analyze/views/annotate/private.h"
#include "archive/model/profile_copy.h"
#include "archive/symbols/ambiguity.h"
#include "base/hash.h"
#include "base/sorted.h"

#define WHOLE_FUNCTION_LINES 80

static struct line_costs no_line_costs(const struct annotation *annotation)
{
	struct cost *none = annotation->private->no_costs;
	return (struct line_costs){ none, none, none };
}

static int compare_lines(const void *left, const void *right, void *own_file)
{
	const struct annotated_line *a = left, *b = right;
	if (a->file == b->file)
		return COMPARE(a->number, b->number);
	if (a->file == own_file || b->file == own_file)
		return a->file == own_file ? -1 : 1;
	return strcmp(a->file->path, b->file->path) ?: a->file->index < b->file->index ? -1 : 1;
}

static void find_definition(struct annotation *annotation, struct annotated_function *function)
{
	const struct routine *routine = &annotation->analysis->routines[function->routine];
	for (guint i = 0; i < function->lines->len && !function->file; i++) {
		const struct source_file *file =
			g_array_index(function->lines, struct annotated_line, i).file;
		if (g_str_equal(file->path, routine->file)) {
			function->file = file;
			g_auto(GStrv) names = name_alternatives(routine->name);
			source_file_expect_function(annotation->files->pdata[file->index],
						    names[0] ?: "", routine->line);
		}
	}
}

struct annotation *annotation_build(const struct analysis *analysis, const GArray *routines,
				    const struct annotation_options *options)
{
	struct annotation *annotation = g_new(struct annotation, 1);
	*annotation = (struct annotation){
		.functions = g_new(struct annotated_function, routines->len),
		.nr_functions = routines->len,
		.files = g_ptr_array_new(),
		.analysis = analysis,
		.private = g_new(struct annotation_private, 1),
	};
	struct profile *decoded =
		options->assembly ? profile_copy_objects(analysis->profile) : NULL;
	*annotation->private = (struct annotation_private){
		.sources = source_files_new(analysis, decoded, options, annotation->files),
		.decoded = decoded,
		.strings = g_string_chunk_new(64 * KIB),
		.texts = string_set_new(),
		.blocks = g_ptr_array_new_with_free_func(g_free),
		.sampled_frames = g_array_new(false, false, sizeof(struct sampled_frame)),
	};
	annotation->private->no_costs = annotation_new_costs(annotation, 1);
	for (guint i = 0; i < routines->len; i++)
		annotation->functions[i] = (struct annotated_function){
			.routine = g_array_index(routines, uint32_t, i),
			.costs = no_line_costs(annotation),
			.lines = g_array_new(false, false, sizeof(struct annotated_line)),
			.instructions =
				g_array_new(false, false, sizeof(struct annotated_instruction)),
			.assembly_problem = "",
		};

	if (routines->len)
		annotation_add_costs(annotation);
	for (guint i = 0; i < routines->len; i++) {
		struct annotated_function *function = &annotation->functions[i];
		find_definition(annotation, function);
		g_array_sort_with_data(function->lines, compare_lines, (void *)function->file);
	}
	if (options->assembly)
		annotation_add_instructions(annotation, options->syntax);
	for (guint i = 0; i < annotation->files->len; i++) {
		struct source_file *file = annotation->files->pdata[i];
		g_array_sort_with_data(file->lines, compare_lines, NULL);
		if (source_is_wrong(file->state))
			feedback_note(analysis->feedback, "source mismatch: %s is %s",
				      *file->found_at ? file->found_at : file->path,
				      file->state == SOURCE_MODIFIED
					      ? "newer than its binary or the recording"
					      : "not the file that was compiled");
	}
	return annotation;
}

void annotation_free(struct annotation *annotation)
{
	for (uint32_t i = 0; i < annotation->nr_functions; i++) {
		g_array_unref(annotation->functions[i].lines);
		g_array_unref(annotation->functions[i].instructions);
	}
	source_files_free(annotation->private->sources);
	g_string_chunk_free(annotation->private->strings);
	g_clear_pointer(&annotation->private->decoded, profile_free);
	g_hash_table_unref(annotation->private->texts);
	g_ptr_array_unref(annotation->private->blocks);
	g_array_unref(annotation->private->sampled_frames);
	g_free(annotation->private);
	g_ptr_array_unref(annotation->files);
	g_free(annotation->functions);
	g_free(annotation);
}

/** The line of the brace that ends the function at @first, or 0 if there is none within @reach. */
static uint32_t function_end(const struct source_file *file, uint32_t first, uint32_t reach)
{
	const char *text = source_file_text(file, first);
	if (!text || g_str_has_suffix(text, "}"))
		return text ? first : 0;
	size_t indent = strspn(text, " \t");
	for (uint32_t number = first + 1; number - first < reach && number <= file->text->len;
	     number++) {
		text = source_file_text(file, number);
		if (strspn(text, " \t") == indent && text[indent] == '}')
			return number;
	}
	return 0;
}

static bool is_near(const struct annotated_line *line, uint32_t number, uint32_t context)
{
	return line && line->number && llabs((int64_t)line->number - number) <= context;
}

/** Adds the wanted lines between two that have costs, in one file. Either may be NULL. */
static void add_context(const struct annotation *annotation,
			const struct annotated_function *function,
			const struct annotated_line *above, const struct annotated_line *below,
			uint32_t context, GArray *excerpt)
{
	const struct source_file *file = (above ?: below)->file;
	bool whole = context == ANNOTATION_WHOLE;
	uint32_t first = 0, last = 0;
	if (file == function->file) {
		first = annotation->analysis->routines[function->routine].line;
		last = function_end(file, first, whole ? context : WHOLE_FUNCTION_LINES);
	}
	if (whole)
		context = ANNOTATION_DEFAULT_CONTEXT;
	for (uint64_t number = above ? above->number + 1ULL : 1;
	     number <= file->text->len && (!below || number < below->number); number++) {
		// Context is for lines of a long function and of those inlined, not for its edges.
		bool near_above = is_near(above, number, context) &&
				  (above->number < first || above->number > last);
		bool near_below = is_near(below, number, context) &&
				  (below->number < first || below->number > last);
		if (near_above || near_below || (number >= first && number <= MAX(first, last))) {
			struct annotated_line line = { file, number, "",
						       no_line_costs(annotation) };
			g_array_append_val(excerpt, line);
		}
	}
}

GArray *annotation_excerpt(const struct annotation *annotation,
			   const struct annotated_function *function, uint32_t context)
{
	GArray *excerpt = g_array_new(false, false, sizeof(struct annotated_line));
	const struct annotated_line *lines = (const void *)function->lines->data;
	for (guint i = 0, count = function->lines->len; i < count; i++) {
		const struct annotated_line *line = &lines[i];
		bool follows = i && line[-1].file == line->file;
		add_context(annotation, function, follows ? line - 1 : NULL, line, context,
			    excerpt);
		g_array_append_vals(excerpt, line, 1);
		if (i + 1 == count || line[1].file != line->file)
			add_context(annotation, function, line, NULL, context, excerpt);
	}
	return excerpt;
}

bool annotation_event_skids(const struct analysis *analysis, uint32_t event)
{
	uint32_t flags = profile_series(analysis->profile, analysis->events[event].series)->flags;
	return !(flags & (SERIES_EXACT | SERIES_UNCOUNTED | SERIES_INTERVAL));
}
