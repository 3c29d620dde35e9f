#include <math.h>

#include "analyze/quality/audit.h"
#include "archive/model/levels.h"

#define WIDEST_MARGIN 98 // in points: 1.96 deviations of a share of one half, from one sample

/** The chance that blocks like those of a heap's @sample had of being passed over, at most. */
static double chance_of_miss(const struct sample *sample, double period)
{
	double count = (double)sample->count;
	double by_weight = exp(1 - (double)sample->values[0] / count / period);
	return CLAMP(1 - count / (double)sample->values[1], fmin(by_weight, 1), 1);
}

/** Of the bytes of a heap, whose large blocks are sure to be sampled and so add no doubt. */
static double find_heap_margin(const struct analysis *analysis, uint32_t event)
{
	// Small blocks may be there though none was sampled, so one more sample is reckoned with.
	double doubtful =
		(double)profile_series(analysis->profile, analysis->events[event].series)->period;
	double variance = doubtful * doubtful, total = (double)analysis->events[event].total.weight;
	struct hit_reader reader;
	for (hit_reader_init(&reader, analysis); hit_reader_next(&reader);) {
		const struct sample *sample = &reader.samples.sample;
		if (reader.hit.event != event || reader.samples.nr_values < 2 || sample->count <= 0)
			continue;
		double bytes = (double)sample->values[0];
		double missed = chance_of_miss(
			sample, (double)profile_series(analysis->profile, sample->series)->period);
		doubtful += bytes * missed;
		variance += bytes * bytes * missed / (double)sample->count;
	}
	// The least certain share has this part of the doubtful bytes, and nothing else.
	double share = fmin(1, doubtful / total), overlap = share * (2 - share);
	double part = fmin(1, 1 / (2 * overlap));
	return fmin(WIDEST_MARGIN,
		    2 * WIDEST_MARGIN * sqrt(variance * part * (1 - part * overlap)) / total);
}

static double find_margin(const struct analysis *analysis, uint32_t index)
{
	const struct event *event = &analysis->events[index];
	const struct series *series = profile_series(analysis->profile, event->series);
	bool is_random = (series->frequency || series->period > 1) &&
			 !(series->flags & (SERIES_UNCOUNTED | SERIES_INTERVAL | SERIES_LEVEL));
	if (!is_random || event->total.samples <= 0)
		return 0;
	if (series_is_of_heap(analysis->profile, event->series) &&
	    g_str_equal(event->unit, "bytes") && event->total.weight > 0)
		return find_heap_margin(analysis, index);
	return WIDEST_MARGIN / sqrt((double)event->total.samples);
}

static void add_gap(struct losses *losses, uint32_t cause, int64_t amount)
{
	if (cause == GAP_LOST || cause == GAP_DROPPED)
		losses->lost += (double)amount;
	if (cause == GAP_THROTTLED)
		losses->throttled += (double)amount;
}

static void share_out(struct losses *own, const struct losses *shared, double share)
{
	own->lost += shared->lost * share;
	own->throttled += shared->throttled;
	own->duration += shared->duration;
	own->outlast_recording |= shared->outlast_recording;
}

static void measure_sources(const struct profile *profile, struct evidence *by_source)
{
	profile_for_each(profile, TABLE_SPAN, id) {
		const struct span *span = profile_span(profile, id);
		by_source[span->source].duration += (double)span->duration;
	}
	profile_for_each(profile, TABLE_THREAD, id) {
		uint32_t source =
			profile_process(profile, profile_thread(profile, id)->process)->source;
		uint32_t nr_cpus = profile_source(profile, source)->nr_cpus;
		by_source[source].parallelism +=
			!nr_cpus || by_source[source].parallelism < nr_cpus;
	}
}

/** Events share their buffers, so a gap often says no more than whose recording it is in. */
static void gather_gaps(const struct analysis *analysis, struct evidence *by_series)
{
	const struct profile *profile = analysis->profile;
	g_autofree struct evidence *by_source =
		g_new0(struct evidence, profile_len(profile, TABLE_SOURCE));
	measure_sources(profile, by_source);
	profile_for_each(profile, TABLE_GAP, id) {
		const struct gap *gap = profile_gap(profile, id);
		struct evidence *owner =
			gap->series ? &by_series[gap->series] : &by_source[gap->source];
		add_gap(&owner->losses, gap->cause, gap->amount);
		if (gap->cause == GAP_LOST || gap->cause == GAP_DROPPED) {
			owner->losses.duration += (double)gap->duration;
			owner->losses.outlast_recording |=
				!gap->duration &&
				(double)gap->start >= by_source[gap->source].duration;
		}
		add_gap(&owner->selected_losses, gap->cause,
			analysis_selected_part(analysis, gap->source, gap->start, gap->duration,
					       gap->amount));
	}
	// One more each, since an event may have lost all that it had.
	profile_for_each(profile, TABLE_SERIES, id)
		by_source[profile_series(profile, id)->source].sums.samples +=
			by_series[id].sums.samples + 1;
	profile_for_each(profile, TABLE_SERIES, id) {
		struct evidence *own = &by_series[id];
		const struct evidence *shared = &by_source[own->series->source];
		double share = (own->sums.samples + 1) / shared->sums.samples;
		own->duration = shared->duration;
		own->parallelism = shared->parallelism;
		share_out(&own->losses, &shared->losses, share);
		share_out(&own->selected_losses, &shared->selected_losses, share);
	}
}

/** By series, of its first value, whatever the selection. */
static struct evidence *gather_evidence(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	struct evidence *by_series = g_new0(struct evidence, profile_len(profile, TABLE_SERIES));
	profile_for_each(profile, TABLE_SERIES, id)
		by_series[id] = (struct evidence){ profile_series(profile, id),
						   analysis->internal->series[id].sums };
	profile_for_each(profile, TABLE_AUDIT, id) {
		const struct audit *row = profile_audit(profile, id);
		evidence_add_audit(&by_series[row->series], row);
	}
	gather_gaps(analysis, by_series);
	return by_series;
}

static void judge_event(const struct analysis *analysis, uint32_t event,
			const struct evidence *by_series)
{
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct evidence));
	double weight = 0, lost = 0, lost_weight = 0, throttled = 0;
	profile_for_each(analysis->profile, TABLE_SERIES, id) {
		const struct series_view *view = &analysis->internal->series[id];
		const struct evidence *evidence = &by_series[id];
		// The samples of other tools may have labels of their own.
		if (!view->selected || view->events[0] != (int)event ||
		    (evidence->is_counted && !view->source_labels_pass))
			continue;
		g_array_append_vals(all, evidence, 1);
		weight += evidence->sums.selected_weight;
		lost += evidence->selected_losses.lost;
		if (evidence->losses.lost > 0)
			lost_weight += evidence_lost_weight(evidence) *
				       evidence->selected_losses.lost / evidence->losses.lost;
		throttled += evidence->selected_losses.throttled;
	}
	struct event_quality *quality = &analysis->internal->qualities[event];
	quality->margin = find_margin(analysis, event);
	quality->weight = whole_number(weight);
	quality->lost = whole_number(round(lost));
	quality->lost_weight = whole_number(lost_weight);
	quality->throttled = whole_number(throttled);
	quality->audit = audit_judge((const struct evidence *)all->data, all->len,
				     analysis->profile->incomplete);
}

const struct event_quality *quality_of(const struct analysis *analysis, uint32_t event)
{
	if (!analysis->internal->qualities) {
		analysis->internal->qualities = g_new0(struct event_quality, analysis->nr_events);
		g_autofree struct evidence *by_series = gather_evidence(analysis);
		for (uint32_t i = 0; i < analysis->nr_events; i++)
			judge_event(analysis, i, by_series);
	}
	return &analysis->internal->qualities[event];
}

double quality_lost_percent(const struct event_quality *quality)
{
	double whole = (double)quality->weight + (double)quality->lost_weight;
	return whole > 0 ? 100 * (double)quality->lost_weight / whole : 0;
}

enum audit_verdict quality_verdict(const struct analysis *analysis)
{
	enum audit_verdict worst = AUDIT_NONE;
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		enum audit_verdict verdict = quality_of(analysis, i)->audit.verdict;
		if (verdict != AUDIT_NONE && (worst == AUDIT_NONE || verdict > worst))
			worst = verdict;
	}
	return worst;
}
