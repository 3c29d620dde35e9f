#include "cli/oprofile/event_spec.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "capture/samplers/timer/timer.h"
#include "cli/common/messages.h"

enum {
	LEAST_CLOCK_COUNT = 10000, // the kernel's timer goes no faster
	DEFAULT_CLOCK_COUNT = 1000000,
	DEFAULT_CYCLES_COUNT = 100000,
	CALLGRAPH_FACTOR = 15,
};

const struct common_event common_events[] = {
	{ "CPU_CLK_UNHALTED", "cycles" },
	{ "CPU_CYCLES", "cycles" },
	{ "UNHALTED_CORE_CYCLES", "cycles" },
	{ "GLOBAL_POWER_EVENTS", "cycles", 1 },
	{ "PM_CYC", "cycles" },
	{ "PM_RUN_CYC", "cycles" },
	{ "TIMER", "cpu-clock" },
	{ "UNHALTED_REFERENCE_CYCLES", "ref-cycles", 1 },
	{ "INST_RETIRED", "instructions", 1 },
	{ "RETIRED_INSTRUCTIONS", "instructions" },
	{ "INSTR_EXECUTED", "instructions" },
	{ "PM_INST_CMPL", "instructions" },
	{ "PM_RUN_INST_CMPL", "instructions" },
	{ "LLC_REFS", "cache-references", 0x4f },
	{ "LLC_MISSES", "cache-misses", 0x41 },
	{ "BR_INST_RETIRED", "branches" },
	{ "RETIRED_BRANCH_INSTRUCTIONS", "branches" },
	{ "BR_MISS_PRED_RETIRED", "branch-misses" },
	{ "RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS", "branch-misses" },
	{ "BR_MIS_PRED", "branch-misses" },
	{ NULL },
};

/** A specification cut at its colons. What was left out is NULL. */
struct fields {
	const char *name, *count, *mask, *kernel, *user;
};

static void spec_clear(void *spec)
{
	kernel_event_free(((struct event_spec *)spec)->event);
}

GArray *event_specs_new(void)
{
	GArray *specs = g_array_new(false, false, sizeof(struct event_spec));
	g_array_set_clear_func(specs, spec_clear);
	return specs;
}

GPtrArray *event_specs_events(const GArray *specs)
{
	GPtrArray *events = g_ptr_array_new();
	for (unsigned i = 0; i < specs->len; i++)
		g_ptr_array_add(events, g_array_index(specs, struct event_spec, i).event);
	return events;
}

void event_specs_describe(const GArray *specs)
{
	for (unsigned i = 0; i < specs->len; i++) {
		const struct kernel_event *event = g_array_index(specs, struct event_spec, i).event;
		cli_say("%s is %s", event->name, event->config);
	}
}

uint64_t event_spec_least_count(const struct kernel_event *event)
{
	if (kernel_event_is_clock(event))
		return LEAST_CLOCK_COUNT;
	return kernel_event_is_hardware(event) ? LEAST_HARDWARE_COUNT : 1;
}

char *event_spec_default(bool callgraph)
{
	g_autoptr(KernelEvent) event = kernel_event_default();
	int cycles = DEFAULT_CYCLES_COUNT * (callgraph ? CALLGRAPH_FACTOR : 1);
	return g_strdup_printf("%s:%d:0:1:1", event->name,
			       kernel_event_is_clock(event) ? DEFAULT_CLOCK_COUNT : cycles);
}

static const struct unit_mask *mask_at(const struct model_event *event, unsigned index)
{
	return &g_array_index(event->masks, struct unit_mask, index);
}

const struct unit_mask *event_spec_default_mask(const struct model_event *event)
{
	for (unsigned i = 0; i < event->masks->len; i++)
		if (mask_at(event, i)->is_default)
			return mask_at(event, i);
	return event->masks->len ? mask_at(event, 0) : NULL;
}

static const struct unit_mask *find_mask(const struct model_event *event, const char *text)
{
	uint64_t code = 0;
	bool numeric = !text || text_parse_number(text, UINT64_MAX, &code);
	for (unsigned i = 0; text && i < event->masks->len; i++) {
		const struct unit_mask *mask = mask_at(event, i);
		// An alias's low byte need not be what it programs, but its higher bits are its
		// own.
		if (numeric ? mask->code == code && (!mask->is_alias || code > UINT8_MAX)
			    : g_ascii_strcasecmp(mask->name, text) == 0)
			return mask;
	}
	return numeric && !code ? event_spec_default_mask(event) : NULL;
}

/** Returns the event in opar's spelling, and sets @code. */
static char *spell_model_event(const struct model_event *event, const char *mask_text,
			       uint64_t *code, GError **error)
{
	const struct unit_mask *mask = find_mask(event, mask_text);
	if (mask) {
		*code = mask->code;
		return g_strconcat(event->name, ":", mask->name, NULL);
	}
	uint64_t known_bits = 0;
	for (unsigned i = 0; i < event->masks->len; i++)
		known_bits |= mask_at(event, i)->code & UINT8_MAX;
	if ((!mask_text || text_parse_number(mask_text, UINT64_MAX, code)) &&
	    !(*code & ~known_bits))
		return *code ? g_strdup_printf("%s:0x%" PRIx64, event->name, *code)
			     : g_strdup(event->name);
	return fail_null(error, ERROR_USAGE,
			 "%s has no unit mask '%s'; ophelp lists those that it has", event->name,
			 mask_text);
}

static char *spell_event(const struct fields *fields, uint64_t *code, GError **error)
{
	*code = 0;
	bool numeric = !fields->mask || text_parse_number(fields->mask, UINT64_MAX, code);
	for (const struct common_event *common = common_events; numeric && common->name; common++)
		if (g_ascii_strcasecmp(common->name, fields->name) == 0 &&
		    (!*code || *code == common->mask))
			return g_strdup(common->generic);

	uint32_t type;
	uint64_t config;
	g_autoptr(ModelEvent) model =
		generic_find(fields->name, &type, &config) ? NULL : model_event_find(fields->name);
	// Without masks the name may be one that sysfs has too, which is better on a hybrid CPU.
	if (model && model->masks->len)
		return spell_model_event(model, fields->mask, code, error);
	if (numeric && !*code)
		return g_strdup(fields->name);

	g_autoptr(KernelEvent) exists = kernel_event_parse(fields->name, error);
	if (exists)
		fail(error, ERROR_USAGE, "%s has no unit masks, so MASK must be 0, not '%s'",
		     fields->name, fields->mask);
	return NULL;
}

static bool cut_fields(char **words, enum event_use use, struct fields *fields)
{
	unsigned nr_words = g_strv_length(words);
	for (unsigned i = 0; i < nr_words; i++)
		g_strstrip(words[i]);
	// Eclipse gives ocount a COUNT too, and then always every field.
	bool has_count = use == EVENT_FOR_SAMPLING || nr_words >= 5;
	// It also puts a mask's name, which may be empty, after its number.
	if (nr_words == 6) {
		*fields = (struct fields){ words[0], words[1], *words[3] ? words[3] : words[2],
					   words[4], words[5] };
		return true;
	}
	const char *taken[5] = { 0 };
	for (unsigned i = 0; i < nr_words && i < 5; i++)
		taken[i && !has_count ? i + 1 : i] = words[i];
	*fields = (struct fields){ taken[0], taken[1], taken[2] && *taken[2] ? taken[2] : NULL,
				   taken[3], taken[4] };
	return nr_words > 0 && nr_words <= 5;
}

static bool parse_switch(const char *text, bool *value)
{
	*value = !text || g_str_equal(text, "1");
	return *value || g_str_equal(text, "0");
}

static struct kernel_event *open_with_modes(const char *name, const struct event_spec *spec,
					    enum event_use use, GError **error)
{
	const char *modifier = !spec->kernel ? ":u" : !spec->user ? ":k" : "";
	g_autofree char *text = g_strconcat(name, modifier, NULL);
	g_autoptr(KernelEvent) event = kernel_event_parse(text, error);
	bool opens = event && (use == EVENT_FOR_SAMPLING ? timer_or_kernel_settle(event, error)
							 : kernel_event_settle(event, use, error));
	return opens ? g_steal_pointer(&event) : NULL;
}

/** Scripts name the cycle event only to learn where time goes, which a timer tells as well. */
static bool open_event(struct event_spec *spec, const char *name, const char *given,
		       enum event_use use, struct feedback *feedback, GError **error)
{
	if (g_ascii_strcasecmp(name, "cycles") == 0) {
		g_autoptr(KernelEvent) usual = kernel_event_default();
		if (kernel_event_is_clock(usual)) {
			name = "cpu-clock";
			spec->is_stand_in = true;
			feedback_note(
				feedback,
				"cycles cannot be counted here, so %s stands for cpu-clock, in "
				"nanoseconds",
				given);
		}
	}
	spec->event = open_with_modes(name, spec, use, error);
	if (!spec->event) {
		if (g_ascii_strcasecmp(name, given) != 0)
			g_prefix_error(error, "%s: ", given);
		return false;
	}
	g_free(spec->event->name);
	spec->event->name = g_strdup(given);
	spec->event->attributes = g_new0(char *, 3);
	spec->event->attributes[0] = g_strdup_printf("unit_mask=%u", spec->mask);
	if (spec->is_stand_in)
		spec->event->attributes[1] = g_strdup("description=" STAND_IN_NOTE);
	return true;
}

static bool parse_spec(struct event_spec *spec, const char *text, enum event_use use,
		       struct feedback *feedback, GError **error)
{
	g_auto(GStrv) words = g_strsplit(text, ":", 0);
	struct fields fields;
	uint64_t count = 0, mask;
	if (!cut_fields(words, use, &fields) || !parse_switch(fields.kernel, &spec->kernel) ||
	    !parse_switch(fields.user, &spec->user) ||
	    (fields.count
		     ? !text_parse_number(fields.count, UINT64_MAX, &count) || count > INT64_MAX
		     : use == EVENT_FOR_SAMPLING))
		return fail(error, ERROR_USAGE,
			    "'%s' is not NAME%s[:MASK[:KERNEL[:USER]]], with 0 or 1 for KERNEL and "
			    "USER",
			    text, use == EVENT_FOR_SAMPLING ? ":COUNT" : "");
	if (!spec->kernel && !spec->user)
		return fail(error, ERROR_USAGE, "%s excludes both kernel and user mode", text);

	g_autofree char *name = spell_event(&fields, &mask, error);
	if (!name)
		return false;
	spec->mask = mask <= INT32_MAX ? mask : 0;
	spec->qualified = fields.mask || fields.kernel;
	if (!open_event(spec, name, fields.name, use, feedback, error))
		return false;
	spec->event->period = count;
	uint64_t least = event_spec_least_count(spec->event);
	return use == EVENT_FOR_COUNTING || count >= least ||
	       fail(error, ERROR_USAGE, "the COUNT of %s must be at least %" PRIu64, fields.name,
		    least);
}

// A session tells events apart by name, count and mask alone. Counts also show the modes.
static bool are_alike(const struct event_spec *a, const struct event_spec *b, enum event_use use)
{
	return g_str_equal(a->event->name, b->event->name) && a->mask == b->mask &&
	       (use == EVENT_FOR_SAMPLING ? a->event->period == b->event->period
					  : a->kernel == b->kernel && a->user == b->user);
}

static bool parse_list(GArray *specs, const char *list, enum event_use use,
		       struct feedback *feedback, GError **error)
{
	g_auto(GStrv) texts = event_split_list(list);
	for (char **text = texts; *text; text++) {
		if (specs->len == LIMIT_SPECIFICATIONS)
			return fail(error, ERROR_LIMIT, "more than %d events",
				    LIMIT_SPECIFICATIONS);
		g_array_append_val(specs, (struct event_spec){ 0 });
		struct event_spec *spec = &g_array_index(specs, struct event_spec, specs->len - 1);
		if (!parse_spec(spec, *text, use, feedback, error))
			return false;
		for (unsigned i = 0; i + 1 < specs->len; i++)
			if (are_alike(&g_array_index(specs, struct event_spec, i), spec, use))
				return fail(error, ERROR_USAGE,
					    "%s could not be told from an earlier event", *text);
	}
	return true;
}

bool event_specs_parse(GArray *specs, char *const *lists, enum event_use use, bool callgraph,
		       struct feedback *feedback, GError **error)
{
	if (!lists) {
		g_autofree char *usual = event_spec_default(callgraph);
		if (use == EVENT_FOR_COUNTING)
			*strchr(usual, ':') = '\0';
		return parse_list(specs, usual, use, feedback, error);
	}
	for (; *lists; lists++)
		if (!parse_list(specs, *lists, use, feedback, error))
			return false;
	return true;
}
