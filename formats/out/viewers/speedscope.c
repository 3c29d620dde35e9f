// speedscope's own format: a "sampled" profile for each event and thread, in order of time.
#include <inttypes.h>

#include "analyze/tally/paths.h"
#include "analyze/views/timeline.h"
#include "base/version.h"
#include "formats/out/encoders/json_stream.h"
#include "formats/out/encoders/scalars.h"
#include "formats/out/export.h"

static void write_frames(FILE *out, const struct analysis *analysis)
{
	fputs("\"shared\":{\"frames\":[", out);
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		const struct routine *routine = &analysis->routines[i];
		json_t *frame = json_pack("{ss}", "name", routine->name);
		if (*routine->file || *routine->object_path)
			json_object_set_new(
				frame, "file",
				json_string(*routine->file ? routine->file : routine->object_path));
		if (routine->line)
			json_object_set_new(frame, "line", json_integer(routine->line));
		fputs(i ? ",\n" : "\n", out);
		json_write_compact(out, frame);
	}
	fputs("]}", out);
}

static const char *unit_of(const struct event *event, bool weight)
{
	static const char *const known[] = { "nanoseconds", "microseconds", "milliseconds",
					     "seconds",	    "bytes",	    NULL };
	return weight && g_strv_contains(known, event->unit) ? event->unit : "none";
}

static void write_track(FILE *out, const struct track *track, struct paths *paths,
			struct path_speller *speller)
{
	fprintf(out, "\"startValue\":0,\"endValue\":%" PRId64 ",\"samples\":[", track->amount);
	for (size_t i = 0; i < track->nr_points; i++) {
		fputs_unlocked(i ? ",[" : "[", out);
		fputs_unlocked(path_spell(speller, paths_add(paths, track->points[i].stack)), out);
		fputc_unlocked(']', out);
	}
	fputs("],\n\"weights\":[", out);
	for (size_t i = 0; i < track->nr_points; i++) {
		if (i)
			fputc_unlocked(',', out);
		write_integer(out, track->points[i].amount);
	}
	fputc(']', out);
}

static bool write_speedscope(const struct analysis *analysis, const struct export_options *options,
			     FILE *out, GError **error)
{
	g_autoptr(Timeline) timeline = timeline_build(analysis, options->by_weight, error);
	if (!timeline)
		return false;
	g_auto(Paths) paths;
	paths_init(&paths, analysis, STEP_ROUTINE);
	g_auto(PathSpeller) speller;
	path_speller_init(&speller, &paths, ',', false);

	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
	      "\"exporter\":\"opar " OPAR_VERSION "\",\"activeProfileIndex\":0,\"name\":",
	      out);
	write_quoted(out, options->title ?: "opar");
	fputs(",\n", out);
	write_frames(out, analysis);
	fputs(",\n\"profiles\":[", out);
	for (guint i = 0; i < timeline->tracks->len; i++) {
		const struct track *track = &g_array_index(timeline->tracks, struct track, i);
		g_autofree char *title = track_title(analysis, track, true);
		fprintf(out, "%s\n{\"type\":\"sampled\",\"unit\":\"%s\",\"name\":", i ? "," : "",
			unit_of(&analysis->events[track->event], options->by_weight[track->event]));
		write_quoted(out, title);
		fputc(',', out);
		write_track(out, track, &paths, &speller);
		fputc('}', out);
	}
	fputs("]}\n", out);
	return true;
}

const struct export_format export_speedscope = {
	.name = "speedscope",
	.summary = "each thread's samples in order of time, for speedscope",
	.flags = EXPORT_NO_ARCS,
	.heeds = EXPORT_TITLE | EXPORT_MEASURE,
	.write = write_speedscope,
};
