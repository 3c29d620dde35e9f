// The report as JSON: schemas/report.schema.json.
#include "analyze/views/call_graph.h"
#include "analyze/views/periods.h"
#include "formats/out/documents/json_facts.h"
#include "formats/out/export.h"

#define PERIOD_FUNCTIONS 5

struct json_report {
	struct json_stream stream;
	const struct analysis *analysis;
	uint32_t *function_rows; // by routine: one more than its index in "functions"
};

typedef json_t *(*describe_fn)(struct json_report *report, const struct ranking_row *row,
			       uint32_t index);

static json_t *describe_object(struct json_report *report, const struct ranking_row *row,
			       uint32_t index)
{
	const struct analysis *analysis = report->analysis;
	const struct frame *frame =
		profile_frame(analysis->profile, analysis->sites[row->site].frame);
	g_autofree char *name = ranking_label(analysis, row, KEY_OBJECT);
	uint32_t build_id = profile_object(analysis->profile, frame->object)->build_id;
	return json_pack("{ss ss}", "name", name, "build_id", analysis_text(analysis, build_id));
}

static json_t *describe_function(struct json_report *report, const struct ranking_row *row,
				 uint32_t index)
{
	uint32_t routine = report->analysis->sites[row->site].routine;
	report->function_rows[routine] = index + 1;
	return json_routine(&report->analysis->routines[routine]);
}

static json_t *describe_line(struct json_report *report, const struct ranking_row *row,
			     uint32_t index)
{
	const struct site *site = &report->analysis->sites[row->site];
	return json_pack("{sI ss sI}", "function",
			 (json_int_t)report->function_rows[site->routine] - 1, "file",
			 analysis_text(report->analysis, site->file), "line",
			 (json_int_t)site->line);
}

static json_t *describe_thread(struct json_report *report, const struct ranking_row *row,
			       uint32_t index)
{
	const struct analysis *analysis = report->analysis;
	const struct thread *thread = profile_thread(analysis->profile, row->thread);
	const struct process *process = profile_process(analysis->profile, thread->process);
	json_t *object = json_pack("{ss ss}", "name", analysis_command(analysis, row->thread),
				   "process", analysis_text(analysis, process->name));
	if (thread->process && process->pid != NUMBER_UNKNOWN)
		json_object_set_new(object, "pid", json_integer(process->pid));
	if (row->thread && thread->tid != NUMBER_UNKNOWN)
		json_object_set_new(object, "tid", json_integer(thread->tid));
	return object;
}

// Leaves the array open.
static uint32_t write_rows(struct json_report *report, const char *name,
			   const struct ranking_options *options, describe_fn describe)
{
	g_autoptr(Ranking) ranking = ranking_build(report->analysis, options);
	json_stream_open_array(&report->stream, name);
	for (uint32_t i = 0; i < ranking->nr_rows; i++) {
		json_t *row = describe(report, &ranking->rows[i], i);
		json_set_costs(row, "self", report->analysis, ranking->rows[i].self);
		json_set_costs(row, "total", report->analysis, ranking->rows[i].total);
		json_stream_put(&report->stream, NULL, row);
	}
	return ranking->nr_rows;
}

// A profile of arcs knows functions in which no sample fell.
static void write_unsampled(struct json_report *report, uint32_t routine, uint32_t *nr_rows)
{
	if (report->function_rows[routine])
		return;
	report->function_rows[routine] = ++*nr_rows;
	json_t *row = json_routine(&report->analysis->routines[routine]);
	json_set_costs(row, "self", report->analysis, no_costs);
	json_set_costs(row, "total", report->analysis, no_costs);
	json_stream_put(&report->stream, NULL, row);
}

static void write_functions_and_calls(struct json_report *report)
{
	g_autoptr(CallGraph) graph = call_graph_build(report->analysis, false);
	const struct call_edge *edges = graph->edges;
	struct ranking_options options = { { KEY_FUNCTION }, 1 };
	uint32_t nr_rows = write_rows(report, "functions", &options, describe_function);
	for (uint32_t i = 0; i < graph->nr_edges; i++) {
		write_unsampled(report, edges[i].caller, &nr_rows);
		write_unsampled(report, edges[i].callee, &nr_rows);
	}
	json_stream_close(&report->stream);

	json_stream_open_array(&report->stream, "calls");
	for (uint32_t i = 0; i < graph->nr_edges; i++) {
		json_t *row = json_pack(
			"{sI sI}", "caller", (json_int_t)report->function_rows[edges[i].caller] - 1,
			"callee", (json_int_t)report->function_rows[edges[i].callee] - 1);
		if (edges[i].calls != NUMBER_UNKNOWN)
			json_object_set_new(row, "calls", json_integer(edges[i].calls));
		if (edges[i].has_cost)
			json_set_costs(row, "total", report->analysis, edges[i].costs);
		json_stream_put(&report->stream, NULL, row);
	}
	json_stream_close(&report->stream);
}

static json_t *describe_period(const struct analysis *analysis, const struct period *period)
{
	json_t *row =
		json_pack("{sI sI sI}", "offset", (json_int_t)period->start, "duration",
			  (json_int_t)period->duration, "recorded", (json_int_t)period->recorded);
	date_text date;
	if (analysis->origin > 0)
		json_set_known(row, "start",
			       date_iso(date, (uint64_t)analysis->origin + period->start));
	json_set_costs(row, "total", analysis, period->costs);
	json_t *hottest = json_array();
	for (uint32_t i = 0; i < period->nr_entries; i++) {
		json_t *entry = json_pack("{ss}", "name", period->entries[i].label);
		json_set_costs(entry, "self", analysis, period->entries[i].costs);
		json_array_append_new(hottest, entry);
	}
	json_object_set_new(row, "hottest", hottest);
	return row;
}

static void write_periods(struct json_report *report, const GArray *rows)
{
	json_stream_open_array(&report->stream, "periods");
	for (guint i = 0; i < rows->len; i++)
		json_stream_put(
			&report->stream, NULL,
			describe_period(report->analysis, &g_array_index(rows, struct period, i)));
	json_stream_close(&report->stream);
}

static bool write_json(const struct analysis *analysis, const struct export_options *options,
		       FILE *out, GError **error)
{
	struct ranking_options hottest = { { KEY_FUNCTION }, 1, .limit = PERIOD_FUNCTIONS };
	g_autoptr(Periods) periods =
		options->bucket_size
			? periods_build(analysis, options->bucket_size, &hottest, error)
			: NULL;
	if (options->bucket_size && !periods)
		return false;
	g_autofree uint32_t *function_rows = g_new0(uint32_t, analysis->nr_routines);
	struct json_report report = { json_stream_start(out, "opar.report/1"), analysis,
				      function_rows };
	json_write_facts(&report.stream, analysis);
	write_rows(&report, "objects", &(struct ranking_options){ { KEY_OBJECT }, 1 },
		   describe_object);
	json_stream_close(&report.stream);
	write_functions_and_calls(&report);
	write_rows(&report, "lines", &(struct ranking_options){ { KEY_LINE, KEY_FUNCTION }, 2 },
		   describe_line);
	json_stream_close(&report.stream);
	write_rows(&report, "threads", &(struct ranking_options){ { KEY_THREAD, KEY_PROCESS }, 2 },
		   describe_thread);
	json_stream_close(&report.stream);
	if (periods)
		write_periods(&report, periods->rows);
	json_stream_close(&report.stream);
	return true;
}

const struct export_format export_json = {
	.name = "json",
	.summary = "objects, functions, calls, lines and threads, for scripts",
	.heeds = EXPORT_BUCKET,
	.write = write_json,
};
