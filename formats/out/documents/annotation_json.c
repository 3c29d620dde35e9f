#include "formats/out/annotation.h"
#include "formats/out/documents/json_facts.h"

static void set_line_costs(json_t *row, const struct analysis *analysis, struct line_costs costs)
{
	json_set_costs(row, "self", analysis, costs.self);
	json_set_costs(row, "with_inlined", analysis, costs.with_inlined);
	json_set_costs(row, "total", analysis, costs.total);
}

static json_t *place_json(const struct source_file *file, uint32_t line)
{
	return json_pack("{ss sI}", "file", file ? file->path : "", "line", (json_int_t)line);
}

static json_t *line_json(const struct analysis *analysis, const struct annotated_line *line)
{
	const char *text = source_file_text(line->file, line->number);
	json_t *row = place_json(line->file, line->number);
	json_set_known(row, "function", line->function);
	json_object_set_new(row, "text", text ? json_string(text) : json_null());
	set_line_costs(row, analysis, line->costs);
	return row;
}

static json_t *instruction_json(const struct analysis *analysis,
				const struct annotated_instruction *instruction)
{
	json_t *row = json_pack("{so ss ss sb}", "address", json_address(instruction->address),
				"bytes", instruction->bytes, "text", instruction->text,
				"starts_run", instruction->starts_run);
	json_set_known(row, "symbol", instruction->symbol);
	if (*instruction->target_name)
		json_object_set_new(row, "target", json_address(instruction->target));
	json_set_known(row, "target_name", instruction->target_name);
	json_object_update_new(row, place_json(instruction->file, instruction->line));
	json_set_known(row, "function", instruction->function);
	json_set_known(row, "source", source_file_text(instruction->file, instruction->line) ?: "");
	if (instruction->call_file)
		json_object_set_new(row, "inlined_at",
				    place_json(instruction->call_file, instruction->call_line));
	json_set_costs(row, "self", analysis, instruction->self);
	json_set_costs(row, "total", analysis, instruction->total);
	return row;
}

static void write_function(struct json_stream *stream, const struct annotation *annotation,
			   const struct annotated_function *function, uint32_t context)
{
	const struct analysis *analysis = annotation->analysis;
	json_auto_t *head = json_routine(&analysis->routines[function->routine]);
	set_line_costs(head, analysis, function->costs);
	json_set_known(head, "assembly_problem", function->assembly_problem);
	json_stream_open_object(stream, NULL);
	const char *key;
	json_t *value;
	json_object_foreach(head, key, value)
	{
		json_stream_put(stream, key, json_incref(value));
	}

	g_autoptr(GArray) lines = annotation_excerpt(annotation, function, context);
	json_stream_open_array(stream, "lines");
	for (guint i = 0; i < lines->len; i++)
		json_stream_put(
			stream, NULL,
			line_json(analysis, &g_array_index(lines, struct annotated_line, i)));
	json_stream_close(stream);

	const struct annotated_instruction *instructions =
		(const void *)function->instructions->data;
	json_stream_open_array(stream, "instructions");
	for (guint i = 0; i < function->instructions->len; i++)
		json_stream_put(stream, NULL, instruction_json(analysis, &instructions[i]));
	json_stream_close(stream);
	json_stream_close(stream);
}

void annotation_write_json(const struct annotation *annotation, uint32_t context, FILE *out)
{
	struct json_stream stream = json_stream_start(out, "opar.annotation/1");
	json_write_facts(&stream, annotation->analysis);
	json_t *skid = json_array();
	for (uint32_t event = 0; event < annotation->analysis->nr_events; event++)
		json_array_append_new(
			skid, json_boolean(annotation_event_skids(annotation->analysis, event)));
	json_stream_put(&stream, "skid", skid);

	json_stream_open_array(&stream, "files");
	for (guint i = 0; i < annotation->files->len; i++) {
		const struct source_file *file = annotation->files->pdata[i];
		json_t *row = json_pack("{ss ss}", "path", file->path, "state",
					source_state_names[file->state]);
		json_set_known(row, "found_at", file->found_at);
		json_stream_put(&stream, NULL, row);
	}
	json_stream_close(&stream);

	json_stream_open_array(&stream, "functions");
	for (uint32_t i = 0; i < annotation->nr_functions; i++)
		write_function(&stream, annotation, &annotation->functions[i], context);
	json_stream_close(&stream);
	json_stream_close(&stream);
}
