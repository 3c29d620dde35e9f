// The words in which every output says how far a profile can be trusted.
#include "analyze/quality/quality.h"
#include "base/quantity.h"

static const struct {
	enum audit_cause cause;
	const char *name, *text;
} causes[] = {
	{ CAUSE_DAMAGE, "damage", "an input was cut or damaged" },
	{ CAUSE_LOST, "lost", "records were lost" },
	{ CAUSE_THROTTLED, "throttled", "the kernel throttled the sampling" },
	{ CAUSE_SHORT_PERIOD, "short_period", "the period is below the kernel's least, 10 us" },
	{ CAUSE_BRIEF_TASKS, "brief_tasks",
	  "brief processes or threads ended before their first sample (record "
	  "as root with --own-cgroup=yes, or with a higher -F)" },
	{ CAUSE_SET_UID, "set_uid",
	  "the kernel did not let the events follow a set-uid program, or the "
	  "ending and switching of tasks, or a service's start" },
	{ CAUSE_LEFT_CGROUP, "left_cgroup",
	  "the events miss a little of each switch between tasks, or a process left the "
	  "recording's cgroup, or a service started before it was noticed" },
	{ CAUSE_SWITCHES, "switches",
	  "the tasks were woken, switched or ended very often, and their events miss some "
	  "microseconds of each such step" },
	{ CAUSE_SHARED_COUNTER, "shared_counter", "the event took turns with others on a counter" },
	{ CAUSE_UNFINISHED_PERIODS, "unfinished_periods",
	  "periods were left unfinished, as by brief tasks, or interrupts came late" },
	{ CAUSE_MISSED_TIMER, "missed_timer",
	  "the timer was held up, as in a virtual machine on a busy host, or the work kept step "
	  "with it, or a service's lives were a few periods long" },
	{ CAUSE_EXCESS, "excess",
	  "the work kept step with the sampling, or the kernel's count missed tasks" },
};

const char *audit_cause_name(enum audit_cause cause)
{
	size_t i = 0;
	while (causes[i].cause != cause)
		i++;
	return causes[i].name;
}

const char *audit_verdict_name(enum audit_verdict verdict)
{
	static const char *const names[] = { [AUDIT_AGREES] = "agrees",
					     [AUDIT_PARTIAL] = "partial",
					     [AUDIT_NONE] = "none",
					     [AUDIT_DISAGREES] = "disagrees" };
	return names[verdict];
}

const char *quality_headline(const struct analysis *analysis, uint32_t event)
{
	const struct event_quality *quality = quality_of(analysis, event);
	const struct event_audit *audit = &quality->audit;
	if (!analysis->quality.complete)
		return "INCOMPLETE input";
	if (audit->verdict == AUDIT_DISAGREES)
		return audit->cpu_time.unaccounted > 0 || audit->count.unaccounted > 0
			       ? "INCOMPLETE"
			       : "OVERSTATED";
	if (audit->verdict != AUDIT_AGREES)
		return audit->verdict == AUDIT_NONE ? "not audited" : "audited only in part";
	if (audit->falls_short)
		return "possibly incomplete";
	if (quality->lost)
		return "nearly complete";
	if (audit->other_mode)
		return audit->other_mode_is_user ? "complete for kernel code only"
						 : "complete for user code only";
	return "complete";
}

/** @what follows an amount: " of CPU time". */
static void append_comparison(GString *text, const struct comparison *comparison, const char *unit,
			      const char *what, const char *verb)
{
	if (!comparison->is_made)
		return;
	quantity_text counted, sampled, difference, share;
	g_string_append_printf(text, "%sthe kernel counted %s%s and %s %s", text->len ? "; " : "",
			       quantity_of(counted, comparison->counted, unit), what, verb,
			       quantity_of(sampled, comparison->sampled, unit));
	quantity_of(difference, ABS(comparison->unaccounted), unit);
	quantity_percent(share, percent_of(ABS(comparison->unaccounted), comparison->counted));
	if (comparison->unaccounted > 0)
		g_string_append_printf(text, ", so %s (%s) is unaccounted for", difference, share);
	else if (comparison->unaccounted < 0)
		g_string_append_printf(text, ", which is %s too much", difference);
}

static bool is_of_whole_recordings(const struct selection *selection)
{
	for (enum filter filter = 0; filter < NR_FILTERS; filter++)
		if (selection->filters[filter] && filter != FILTER_EVENT && filter != FILTER_HOST &&
		    filter != FILTER_LABEL)
			return false;
	return true;
}

char *quality_describe_audit(const struct analysis *analysis, uint32_t index)
{
	const struct event *event = &analysis->events[index];
	const struct event_audit *audit = &quality_of(analysis, index)->audit;
	if (audit->verdict == AUDIT_NONE)
		return NULL;
	GString *text = g_string_new(NULL);
	const char *what = !audit->other_mode	       ? " of CPU time"
			   : audit->other_mode_is_user ? " of CPU time in kernel mode"
						       : " of CPU time in user mode";
	append_comparison(text, &audit->count, event->unit, " of the event",
			  "the samples add up to");
	append_comparison(text, &audit->cpu_time, "nanoseconds", what,
			  audit->count.is_made ? "the event ran for" : "the samples add up to");
	if (!is_of_whole_recordings(&analysis->options->selection))
		g_string_prepend(text, "in the whole recording ");
	const char *lead = "; likely cause: ";
	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
		if (audit->causes & causes[i].cause) {
			g_string_append_printf(text, "%s%s", lead, causes[i].text);
			lead = ", and ";
		}
	}
	quantity_text amount, share;
	double all = (double)audit->other_mode + (double)audit->cpu_time.counted;
	if (audit->other_mode)
		g_string_append_printf(
			text,
			"; %s more CPU time (%s of all) was in %s mode, which "
			"was not sampled",
			quantity_duration(amount, audit->other_mode),
			quantity_percent(share, 100 * (double)audit->other_mode / all),
			audit->other_mode_is_user ? "user" : "kernel");
	return g_string_free(text, false);
}

char *quality_describe_margin(const struct analysis *analysis, uint32_t index)
{
	const struct event *event = &analysis->events[index];
	quantity_text count;
	if (quality_of(analysis, index)->margin < SMALL_MARGIN ||
	    event->total.samples >= FEW_SAMPLES)
		return NULL;
	return g_strdup_printf("with only %s of %s, a share may be off by %.0f points",
			       quantity_counted(count, event->total.samples, "sample"), event->name,
			       quality_of(analysis, index)->margin);
}

static char *describe_lost(const struct analysis *analysis)
{
	quantity_text text;
	GString *line = g_string_new(quantity_counted(text, analysis->quality.lost, "record"));
	g_string_append_printf(line, " %s lost while recording",
			       analysis->quality.lost == 1 ? "was" : "were");
	const char *lead = ": up to ";
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		const struct event *event = &analysis->events[i];
		if (quality_of(analysis, i)->lost_weight <= 0)
			continue;
		g_string_append_printf(
			line, "%s%s of %s", lead,
			quantity_percent_bound(text, quality_lost_percent(quality_of(analysis, i))),
			event->name);
		lead = ", ";
	}
	return g_string_free(line, false);
}

GPtrArray *quality_list_losses(const struct analysis *analysis)
{
	GPtrArray *losses = g_ptr_array_new_with_free_func(g_free);
	quantity_text times;
	if (analysis->quality.lost)
		g_ptr_array_add(losses, describe_lost(analysis));
	if (analysis->quality.throttled)
		g_ptr_array_add(losses,
				g_strdup_printf("the kernel throttled the sampling %s; use a lower "
						"rate or a larger count",
						quantity_counted(times, analysis->quality.throttled,
								 "time")));
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		if (quality_of(analysis, i)->audit.verdict != AUDIT_DISAGREES)
			continue;
		g_autofree char *audit = quality_describe_audit(analysis, i);
		g_ptr_array_add(losses,
				g_strdup_printf("for %s, %s", analysis->events[i].name, audit));
	}
	return losses;
}
