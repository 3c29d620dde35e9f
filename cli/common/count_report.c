#include "cli/common/count_report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "cli/common/counting.h"
#include "formats/out/encoders/csv_field.h"

static double seconds(int64_t nanoseconds)
{
	return (double)nanoseconds / 1e9;
}

static const char *modes_of(const struct kernel_event *event)
{
	const struct perf_event_attr *attr = &event->parts[0].attr;
	if (kernel_event_is_clock(event) || attr->exclude_user == attr->exclude_kernel)
		return attr->exclude_user && !kernel_event_is_clock(event) ? "hypervisor" : "all";
	return attr->exclude_user ? "kernel" : "user";
}

static bool is_generic(const struct kernel_event *event, const char *name)
{
	return g_str_has_prefix(event->name, name) && strchr(":", event->name[strlen(name)]);
}

/** The value of the event @name in the same modes and for the same CPU or thread, or NAN. */
static double value_beside(const struct count_reading *reading, const struct count *count,
			   const char *name)
{
	for (unsigned i = 0; i < reading->nr_counts; i++) {
		const struct count *other = &reading->counts[i];
		if (other->cpu == count->cpu && other->tid == count->tid &&
		    is_generic(other->event, name) &&
		    g_str_equal(modes_of(other->event), modes_of(count->event)))
			return other->value;
	}
	return NAN;
}

static void print_ratio(FILE *out, const struct count_reading *reading, const struct count *count)
{
	static const struct {
		const char *event, *base, *words;
		double factor;
	} ratios[] = {
		{ "instructions", "cycles", " for each cycle", 1 },
		{ "branch-misses", "branches", "% of branches", 100 },
		{ "cache-misses", "cache-references", "% of references", 100 },
	};
	for (unsigned i = 0; i < G_N_ELEMENTS(ratios); i++) {
		if (!is_generic(count->event, ratios[i].event))
			continue;
		double base = value_beside(reading, count, ratios[i].base);
		if (base > 0) {
			fprintf(out, "%.2f%s", ratios[i].factor * count->value / base,
				ratios[i].words);
			return;
		}
	}
	double duration = (double)MAX(reading->duration, 1);
	g_autofree char *rate = count_group_digits(count->value * 1e9 / duration, 1);
	if (kernel_event_is_clock(count->event))
		fprintf(out, "%.3f CPUs", count->value / duration);
	else
		fprintf(out, "%s/s", rate);
}

static void print_text_row(FILE *out, const struct count_reading *reading,
			   const struct count *count, int name_width)
{
	const struct kernel_event *event = count->event;
	if (count->cpu >= 0)
		fprintf(out, "CPU %-4d", count->cpu);
	if (count->tid >= 0) {
		g_autofree char *thread = text_clean(count->thread ? count->thread : "");
		fprintf(out, "%7d %-15s", count->tid, thread);
	}
	bool clock = kernel_event_is_clock(event);
	g_autofree char *name = text_clean(event->name);
	g_autofree char *unit = text_clean(clock			       ? "ms"
					   : g_str_equal(event->unit, "count") ? ""
									       : event->unit);
	if (isnan(count->value)) {
		fprintf(out, "%18s %-6s %s\n", "not counted", "", name);
		return;
	}
	g_autofree char *value = count_group_digits(count->value / (clock ? 1e6 : 1),
						    clock || event->scale != 1 ? 2 : 0);
	fprintf(out, "%18s %-6s %-*s  ", value, unit, name_width, name);
	print_ratio(out, reading, count);
	if (event->kernel_denied && !clock)
		fputs(", user mode only", out);
	if (count->running < count->enabled)
		fprintf(out, ", scaled from %.2f%% of the time", count_percent_running(count));
	fputc('\n', out);
}

static void write_text(const struct count_report *report, const struct count_reading *reading)
{
	FILE *out = report->output->file;
	g_autofree char *target = count_describe_target(report->options);
	if (report->begun)
		fputc('\n', out);
	if (reading->is_total)
		fprintf(out, "Counts for %s, in %.3f s:\n", target, seconds(reading->duration));
	else
		fprintf(out, "From %.3f s to %.3f s:\n", seconds(reading->start),
			seconds(reading->start + reading->duration));

	int width = 0;
	for (unsigned i = 0; i < reading->nr_counts; i++)
		width = MAX(width, (int)strlen(reading->counts[i].event->name));
	for (unsigned i = 0; i < reading->nr_counts; i++)
		print_text_row(out, reading, &reading->counts[i], width);
}

static void put_csv_text(FILE *out, const char *bytes)
{
	g_autofree char *text = text_clean(bytes ? bytes : "");
	csv_write_text(out, text);
	fputc(',', out);
}

static void put_csv_id(FILE *out, int id)
{
	if (id >= 0)
		fprintf(out, "%d", id);
	fputc(',', out);
}

// Intervals come without their total, so that a column adds up to it.
static void write_csv(const struct count_report *report, const struct count_reading *reading)
{
	FILE *out = report->output->file;
	if (!report->begun)
		fputs("start,duration,cpu,tid,thread,event,modes,unit,value,raw,enabled,running\n",
		      out);
	if (reading->is_total && report->options->interval)
		return;
	for (unsigned i = 0; i < reading->nr_counts; i++) {
		const struct count *count = &reading->counts[i];
		fprintf(out, "%" PRId64 ",%" PRId64 ",", reading->start, reading->duration);
		put_csv_id(out, count->cpu);
		put_csv_id(out, count->tid);
		put_csv_text(out, count->thread);
		put_csv_text(out, count->event->name);
		put_csv_text(out, modes_of(count->event));
		put_csv_text(out, count->event->unit);
		if (!isnan(count->value))
			fprintf(out, count->event->scale == 1 ? "%.0f" : "%.15g", count->value);
		fprintf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", count->raw, count->enabled,
			count->running);
	}
}

static json_t *json_amount(double value, bool whole)
{
	if (!isfinite(value))
		return json_null();
	return whole && value < 0x1p63 ? json_integer(llround(value)) : json_real(value);
}

static json_t *json_unsigned(uint64_t value)
{
	return value <= INT64_MAX ? json_integer((json_int_t)value) : json_real((double)value);
}

static json_t *json_count(const struct count *count)
{
	json_t *row = json_pack("{so so so so so}", "event", json_clean(count->event->name),
				"value", json_amount(count->value, count->event->scale == 1), "raw",
				json_unsigned(count->raw), "enabled", json_unsigned(count->enabled),
				"running", json_unsigned(count->running));
	if (count->cpu >= 0)
		json_object_set_new(row, "cpu", json_integer(count->cpu));
	if (count->tid >= 0)
		json_object_set_new(row, "tid", json_integer(count->tid));
	if (count->thread)
		json_object_set_new(row, "thread", json_clean(count->thread));
	return row;
}

static void begin_json(struct count_report *report)
{
	struct json_stream *json = &report->json;
	g_autofree char *target = count_describe_target(report->options);
	*json = json_stream_start(report->output->file, "opar.count/1");
	json_stream_put(json, "target", json_string(target));
	json_stream_open_array(json, "events");
	for (unsigned i = 0; i < report->options->events->len; i++) {
		const struct kernel_event *event = report->options->events->pdata[i];
		json_stream_put(json, NULL,
				json_pack("{so so ss so}", "name", json_clean(event->name), "unit",
					  json_clean(event->unit), "modes", modes_of(event),
					  "config", json_clean(event->config)));
	}
	json_stream_close(json);
	json_stream_open_array(json, "intervals");
}

static void write_json(struct count_report *report, const struct count_reading *reading)
{
	struct json_stream *json = &report->json;
	if (!report->begun)
		begin_json(report);
	if (reading->is_total) {
		json_stream_close(json);
	} else {
		json_stream_open_object(json, NULL);
		json_stream_put(json, "start", json_integer(reading->start));
	}
	json_stream_put(json, "duration", json_integer(reading->duration));
	json_stream_open_array(json, "counts");
	for (unsigned i = 0; i < reading->nr_counts; i++)
		json_stream_put(json, NULL, json_count(&reading->counts[i]));
	json_stream_close(json);
	json_stream_close(json);
}

bool count_report_write(const struct count_reading *reading, void *data, GError **error)
{
	struct count_report *report = data;
	if (report->format == COUNT_TEXT)
		write_text(report, reading);
	else if (report->format == COUNT_CSV)
		write_csv(report, reading);
	else
		write_json(report, reading);
	report->begun = true;
	return output_flush(report->output, error);
}
