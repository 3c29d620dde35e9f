// The Firefox Profiler's processed format. Version 60 is the first in which threads share their
// tables, and the profiler upgrades it when loading. A table is an array for each column.
//
// Routines are its functions, sites its frames and objects its resources, with the same indexes.
#include "analyze/tally/paths.h"
#include "analyze/views/timeline.h"
#include "base/hash.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/version.h"
#include "formats/out/encoders/json_stream.h"
#include "formats/out/encoders/scalars.h"
#include "formats/out/export.h"

#define FORMAT_VERSION 60
#define GECKO_VERSION 33
#define RESOURCE_LIBRARY 1
#define NONE INT64_MIN // written as null

enum category {
	CATEGORY_OTHER,
	CATEGORY_USER,
	CATEGORY_KERNEL,
	CATEGORY_JIT
};

struct firefox {
	const struct analysis *analysis;
	const bool *by_weight;
	FILE *out;
	struct paths paths;
};

static void write_cell(FILE *out, size_t row, int64_t value)
{
	if (row)
		fputc_unlocked(',', out);
	if (value == NONE)
		fputs_unlocked("null", out);
	else
		write_integer(out, value);
}

/** Writes a column of @length cells, each the expression @value of the row number `i`. */
#define COLUMN(out, name, length, value)                                                           \
	do {                                                                                       \
		fputs(",\n\"" name "\":[", out);                                                   \
		for (size_t i = 0; i < (length); i++)                                              \
			write_cell(out, i, value);                                                 \
		fputc(']', out);                                                                   \
	} while (0)

static void open_table(FILE *out, const char *name, size_t length)
{
	fprintf(out, ",\n\"%s\":{\"length\":%zu", name, length);
}

static int64_t known(uint32_t number)
{
	return number ?: NONE;
}

static enum category category_of(const struct analysis *analysis, const struct site *site)
{
	uint32_t object = profile_frame(analysis->profile, site->frame)->object;
	switch (profile_object(analysis->profile, object)->kind) {
	case OBJECT_FILE:
	case OBJECT_VDSO:
		return CATEGORY_USER;
	case OBJECT_KERNEL:
	case OBJECT_MODULE:
	case OBJECT_BPF:
		return CATEGORY_KERNEL;
	case OBJECT_JIT:
		return CATEGORY_JIT;
	default:
		return CATEGORY_OTHER;
	}
}

static const char *object_path(const struct analysis *analysis, uint32_t object)
{
	return analysis_text(analysis, profile_object(analysis->profile, object)->path);
}

// The strings are the routines' names, then the objects', then the source files'.
static void write_functions(const struct analysis *analysis, FILE *out)
{
	const struct routine *routines = analysis->routines;
	size_t nr_routines = analysis->nr_routines;
	size_t nr_objects = profile_len(analysis->profile, TABLE_OBJECT);
	fputs("\"stringArray\":[", out);
	for (size_t i = 0; i < nr_routines + nr_objects; i++) {
		fputs(i ? ",\n" : "\n", out);
		write_quoted(out, i < nr_routines
					  ? routines[i].name
					  : text_base_name(object_path(analysis, i - nr_routines)));
	}
	g_autoptr(GHashTable) files = g_hash_table_new(hash_string, g_str_equal);
	g_autofree int64_t *sources = g_new(int64_t, nr_routines);
	for (size_t i = 0; i < nr_routines; i++) {
		char *file = (char *)routines[i].file;
		if (*file && !g_hash_table_contains(files, file)) {
			g_hash_table_insert(files, file,
					    GUINT_TO_POINTER(g_hash_table_size(files)));
			fputs(",\n", out);
			write_quoted(out, file);
		}
		sources[i] = *file ? GPOINTER_TO_UINT(g_hash_table_lookup(files, file)) : NONE;
	}
	fputc(']', out);

	open_table(out, "sources", g_hash_table_size(files));
	COLUMN(out, "uuid", g_hash_table_size(files), NONE);
	COLUMN(out, "filename", g_hash_table_size(files), nr_routines + nr_objects + i);
	fputc('}', out);

	open_table(out, "funcTable", nr_routines);
	COLUMN(out, "name", nr_routines, i);
	COLUMN(out, "isJS", nr_routines, false);
	COLUMN(out, "relevantForJS", nr_routines, false);
	COLUMN(out, "resource", nr_routines, (int64_t)routines[i].object ?: -1);
	COLUMN(out, "source", nr_routines, sources[i]);
	COLUMN(out, "lineNumber", nr_routines, known(routines[i].line));
	COLUMN(out, "columnNumber", nr_routines, NONE);
	fputc('}', out);
}

static void write_resources(const struct analysis *analysis, FILE *out)
{
	size_t count = profile_len(analysis->profile, TABLE_OBJECT);
	open_table(out, "resourceTable", count);
	COLUMN(out, "type", count, RESOURCE_LIBRARY);
	COLUMN(out, "lib", count, i);
	COLUMN(out, "name", count, analysis->nr_routines + i);
	COLUMN(out, "host", count, NONE);
	fputs("},\n\"nativeSymbols\":{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],"
	      "\"functionSize\":[]}",
	      out);
}

// The profiler takes a frame's line to be in its function's file.
static int64_t line_of(const struct analysis *analysis, const struct site *site)
{
	const char *file = analysis->routines[site->routine].file;
	return g_str_equal(analysis_text(analysis, site->file), file) ? known(site->line) : NONE;
}

static void write_frames(const struct analysis *analysis, FILE *out)
{
	const struct site *sites = analysis->sites;
	size_t count = analysis->nr_sites;
	open_table(out, "frameTable", count);
	COLUMN(out, "address", count, -1);
	COLUMN(out, "inlineDepth", count, i - analysis->first_site[sites[i].frame]);
	COLUMN(out, "category", count, category_of(analysis, &sites[i]));
	COLUMN(out, "subcategory", count, 0);
	COLUMN(out, "func", count, sites[i].routine);
	COLUMN(out, "nativeSymbol", count, NONE);
	COLUMN(out, "innerWindowID", count, 0);
	COLUMN(out, "line", count, line_of(analysis, &sites[i]));
	COLUMN(out, "column", count, NONE);
	fputc('}', out);
}

static int64_t stack_index(uint32_t path)
{
	return path ? path - 1LL : NONE;
}

static void write_stacks(const struct paths *paths, FILE *out)
{
	size_t count = paths->nodes.len - 1;
	open_table(out, "stackTable", count);
	COLUMN(out, "frame", count, paths_node(paths, i + 1)->step);
	COLUMN(out, "prefix", count, stack_index(paths_node(paths, i + 1)->parent));
	fputc('}', out);
}

static bool is_in_unit(const struct firefox *writer, const struct track *track, const char *unit)
{
	return writer->by_weight[track->event] &&
	       g_str_equal(writer->analysis->events[track->event].unit, unit);
}

// The profiler calls every amount but time and bytes "samples", so the track's name says better.
static char *name_track(const struct firefox *writer, const struct track *track)
{
	const struct event *event = &writer->analysis->events[track->event];
	g_autofree char *title = track_title(writer->analysis, track, false);
	const char *unit = is_in_unit(writer, track, "count") ? event->name : event->unit;
	if (!writer->by_weight[track->event] || is_in_unit(writer, track, "nanoseconds") ||
	    is_in_unit(writer, track, "bytes") || g_str_equal(unit, "samples"))
		return g_steal_pointer(&title);
	return g_strdup_printf("%s [counts are %s]", title, unit);
}

static void write_samples(struct firefox *writer, const struct track *track)
{
	FILE *out = writer->out;
	const struct event *event = &writer->analysis->events[track->event];
	const struct timeline_point *points = track->points;
	bool is_time = is_in_unit(writer, track, "nanoseconds");
	bool is_size = is_in_unit(writer, track, "bytes");
	open_table(out, "samples", track->nr_points);
	fprintf(out, ",\"weightType\":\"%s\"",
		is_time	  ? "tracing-ms"
		: is_size ? "bytes"
			  : "samples");
	COLUMN(out, "stack", track->nr_points,
	       stack_index(paths_add(&writer->paths, points[i].stack)));

	// An exponent turns nanoseconds into milliseconds without rounding.
	fputs(",\n\"weight\":[", out);
	for (size_t i = 0; i < track->nr_points; i++) {
		write_cell(out, i, points[i].amount);
		fputs_unlocked(is_time ? "e-6" : "", out);
	}
	fputs("],\n\"time\":[", out);
	for (size_t i = 0; i < track->nr_points; i++) {
		int64_t time = (uint64_t)points[i].time - writer->analysis->start_offset;
		write_cell(out, i, event->timed ? MAX(time, NONE + 1) : (int64_t)i);
		fputs_unlocked(event->timed ? "e-6" : "", out);
	}
	fputs("]}", out);
}

// The profiler wants ids to be unique, which those of several hosts, execs or events are not.
static json_t *unique_id(GHashTable *uses, int32_t id)
{
	void *key = GINT_TO_POINTER(MAX(id, 0));
	unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, key));
	g_hash_table_insert(uses, key, GUINT_TO_POINTER(count + 1));
	return count ? json_sprintf("%d.%u", MAX(id, 0), count) : json_sprintf("%d", MAX(id, 0));
}

static void write_thread(struct firefox *writer, const struct track *track, json_t *pid,
			 json_t *tid)
{
	const struct analysis *analysis = writer->analysis;
	const struct thread *thread = profile_thread(analysis->profile, track->thread);
	const struct process *process = profile_process(analysis->profile, thread->process);
	g_autofree char *title = name_track(writer, track);
	fputs("{\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,"
	      "\"registerTime\":0,\"unregisterTime\":null,\"pausedRanges\":[],\"markers\":{"
	      "\"length\":0,\"data\":[],\"name\":[],\"startTime\":[],\"endTime\":[],\"phase\":[],"
	      "\"category\":[]},\n\"name\":",
	      writer->out);
	write_quoted(writer->out, title);
	fputs(",\"processName\":", writer->out);
	write_quoted(writer->out, analysis_text(analysis, process->name));
	// Of a process's main threads only one is shown, so the other events' are ordinary ones.
	bool is_main = track->thread && thread->tid == process->pid && track->event == 0;
	fprintf(writer->out, ",\"isMainThread\":%s,\"pid\":", is_main ? "true" : "false");
	json_write_compact(writer->out, json_incref(pid));
	fputs(",\"tid\":", writer->out);
	json_write_compact(writer->out, tid);
	write_samples(writer, track);
	fputc('}', writer->out);
}

static void write_threads(struct firefox *writer, const GArray *tracks)
{
	const struct profile *profile = writer->analysis->profile;
	g_autoptr(GHashTable) pid_uses = g_hash_table_new(hash_direct, NULL);
	g_autoptr(GHashTable) tid_uses = g_hash_table_new(hash_direct, NULL);
	g_autoptr(GPtrArray) pids = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
	g_ptr_array_set_size(pids, (int)profile_len(profile, TABLE_PROCESS));
	fputs(",\n\"threads\":[", writer->out);
	for (guint i = 0; i < tracks->len; i++) {
		const struct track *track = &g_array_index(tracks, struct track, i);
		const struct thread *thread = profile_thread(profile, track->thread);
		void **pid =
			&g_ptr_array_index(pids, analysis_process(writer->analysis, track->thread));
		*pid = *pid ?: unique_id(pid_uses, profile_process(profile, thread->process)->pid);
		fputs(i ? ",\n" : "\n", writer->out);
		write_thread(writer, track, *pid, unique_id(tid_uses, thread->tid));
	}
	fputc(']', writer->out);
}

static json_t *category(const char *name, const char *colour)
{
	return json_pack("{ss ss s[s]}", "name", name, "color", colour, "subcategories", "Other");
}

static json_t *describe(const struct analysis *analysis, const char *title)
{
	const struct event *event = &analysis->events[0];
	double interval = 1;
	if (event->timed) {
		uint32_t frequency = profile_series(analysis->profile, event->series)->frequency;
		if (frequency)
			interval = 1000.0 / frequency;
		else if (g_str_equal(event->unit, "nanoseconds"))
			interval = (double)export_period(analysis, event) / MILLISECOND;
	}
	return json_pack("{si si ss ss sf sf si si sb sb sb sb s[] s[oooo]}",
			 "preprocessedProfileVersion", FORMAT_VERSION, "version", GECKO_VERSION,
			 "product", title, "importedFrom", "opar " OPAR_VERSION, "interval",
			 interval, "startTime", (double)analysis->start_time / MILLISECOND,
			 "processType", 0, "stackwalk", 1, "symbolicated", true,
			 "symbolicationNotSupported", true, "usesOnlyOneStackType", true,
			 "sourceCodeIsNotOnSearchfox", true, "markerSchema", "categories",
			 category("Other", "grey"), category("User", "yellow"),
			 category("Kernel", "orange"), category("JIT", "green"));
}

static void write_libraries(const struct analysis *analysis, FILE *out)
{
	fputs(",\n\"libs\":[", out);
	for (uint32_t id = 0; id < profile_len(analysis->profile, TABLE_OBJECT); id++) {
		const char *path = object_path(analysis, id), *name = text_base_name(path);
		uint32_t build_id = profile_object(analysis->profile, id)->build_id;
		fputs(id ? ",\n" : "\n", out);
		json_write_compact(out, json_pack("{ss ss ss ss ss ss ss}", "name", name, "path",
						  path, "debugName", name, "debugPath", path,
						  "arch", "", "breakpadId", "", "codeId",
						  analysis_text(analysis, build_id)));
	}
	fputc(']', out);
}

static bool write_firefox(const struct analysis *analysis, const struct export_options *options,
			  FILE *out, GError **error)
{
	g_autoptr(Timeline) timeline = timeline_build(analysis, options->by_weight, error);
	if (!timeline)
		return false;
	struct firefox writer = { analysis, options->by_weight, out };
	paths_init(&writer.paths, analysis, STEP_SITE);
	fputs("{\"meta\":", out);
	json_write_compact(out, describe(analysis, options->title ?: "opar"));
	write_libraries(analysis, out);
	write_threads(&writer, timeline->tracks);
	fputs(",\n\"shared\":{", out);
	write_functions(analysis, out);
	write_resources(analysis, out);
	write_frames(analysis, out);
	write_stacks(&writer.paths, out);
	fputs("}}\n", out);
	paths_clear(&writer.paths);
	return true;
}

const struct export_format export_firefox = {
	.name = "firefox",
	.summary = "threads on a timeline, for the Firefox Profiler",
	.flags = EXPORT_NO_ARCS,
	.heeds = EXPORT_TITLE | EXPORT_MEASURE,
	.write = write_firefox,
};
