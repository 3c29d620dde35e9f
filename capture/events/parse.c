// The syntax of events: NAME[/TERMS/][:MODIFIERS], and lists of them.
#include <fnmatch.h>
#include <string.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "capture/events/model.h"
#include "capture/events/pmu.h"

#define MODIFIERS "ukhpPGH"

static bool are_modifiers(const char *text)
{
	return *text && !text[strspn(text, MODIFIERS)];
}

/** Cuts the modifiers off the end of @text, and adds them to @modifiers. */
static void cut_modifiers(char *text, GString *modifiers)
{
	for (char *colon; (colon = strrchr(text, ':')) && are_modifiers(colon + 1); *colon = '\0')
		g_string_append(modifiers, colon + 1);
	char *slash = strrchr(text, '/');
	if (slash && slash != strchr(text, '/') && are_modifiers(slash + 1)) {
		g_string_append(modifiers, slash + 1);
		slash[1] = '\0';
	}
}

static bool apply_modifiers(struct kernel_event *event, const char *modifiers, GError **error)
{
	unsigned precision = 0;
	for (const char *letter = modifiers; *letter; letter++)
		precision += *letter == 'p';
	if (precision > 3)
		return fail(error, ERROR_USAGE, "%s: ppp is the highest precision", event->name);
	event->most_precise = strchr(modifiers, 'P');

	for (unsigned i = 0; i < event->nr_parts; i++) {
		struct perf_event_attr *attr = &event->parts[i].attr;
		if (strpbrk(modifiers, "ukh")) {
			attr->exclude_user = !strchr(modifiers, 'u');
			attr->exclude_kernel = !strchr(modifiers, 'k');
			attr->exclude_hv = !strchr(modifiers, 'h');
		}
		if (strpbrk(modifiers, "GH")) {
			attr->exclude_guest = !strchr(modifiers, 'G');
			attr->exclude_host = !strchr(modifiers, 'H');
		}
		// A timer accepts any precision and has none, so a profile would claim too much.
		if ((precision || event->most_precise) && kernel_event_is_hardware(event))
			attr->precise_ip = event->most_precise ? 3 : precision;
	}
	event->wants_kernel = strchr(modifiers, 'k') || event->parts[0].attr.exclude_user;
	return true;
}

/** Takes the terms that any event may have. Returns the others, which are for a PMU. */
static char **take_common_terms(struct kernel_event *event, const char *text, GError **error)
{
	g_auto(GStrv) terms = g_strsplit(text, ",", 0);
	g_autoptr(GStrvBuilder) others = g_strv_builder_new();
	for (char **term = terms; *term; term++) {
		g_strstrip(*term);
		if (g_str_has_prefix(*term, "name=") && (*term)[strlen("name=")]) {
			g_free(event->name);
			event->name = g_strdup(*term + strlen("name="));
		} else if (g_str_has_prefix(*term, "period=")) {
			if (!text_parse_number(*term + strlen("period="), UINT64_MAX,
					       &event->period) ||
			    !event->period || event->period > INT64_MAX)
				return fail_null(error, ERROR_USAGE, "'%s' needs a positive number",
						 *term);
		} else if (g_str_has_prefix(*term, "freq=")) {
			return fail_null(error, ERROR_USAGE,
					 "%s: an event has no frequency of its own; give -F for "
					 "samples a second, or -c for a period",
					 event->name);
		} else if (**term) {
			g_strv_builder_add(others, *term);
		}
	}
	return g_strv_builder_end(others);
}

static bool parse_raw(const char *name, uint64_t *config)
{
	if (name[0] != 'r')
		return false;
	g_autofree char *hex =
		g_strconcat(g_str_has_prefix(name, "r0x") ? "" : "0x", name + 1, NULL);
	return text_parse_number(hex, UINT64_MAX, config);
}

static enum lookup lookup_name(const GPtrArray *pmus, struct kernel_event *event, const char *name,
			       GError **error)
{
	uint32_t type = PERF_TYPE_RAW;
	uint64_t config;
	if (generic_find(name, &type, &config) || parse_raw(name, &config)) {
		if (type == PERF_TYPE_SOFTWARE)
			kernel_event_add_part(event, type, config);
		else
			pmus_add_core_parts(pmus, event, type, config);
		return LOOKUP_FOUND;
	}
	const char *colon = strrchr(name, ':');
	g_autofree char *before = colon ? g_strndup(name, colon - name) : NULL;
	if (before && (generic_find(before, &type, &config) || parse_raw(before, &config))) {
		fail(error, ERROR_USAGE, "%s: '%s' is not made of the modifiers " MODIFIERS, name,
		     colon + 1);
		return LOOKUP_FAILED;
	}

	enum lookup result = pmus_lookup_name(pmus, event, name, error);
	if (result == LOOKUP_ABSENT)
		result = model_lookup(pmus, event, name, error);
	return result == LOOKUP_ABSENT ? tracepoint_lookup(event, name, error) : result;
}

static enum lookup lookup(const GPtrArray *pmus, struct kernel_event *event, const char *text,
			  GError **error)
{
	if (!strchr(text, '/'))
		return lookup_name(pmus, event, text, error);

	g_auto(GStrv) pieces = g_strsplit(text, "/", 0);
	if (g_strv_length(pieces) != 3 || !*pieces[0] || *pieces[2]) {
		fail(error, ERROR_USAGE, "'%s' is not of the form PMU/TERMS/MODIFIERS", text);
		return LOOKUP_FAILED;
	}
	g_auto(GStrv) terms = take_common_terms(event, pieces[1], error);
	if (!terms)
		return LOOKUP_FAILED;
	if (!*terms)
		return lookup_name(pmus, event, pieces[0], error);
	enum lookup result = pmus_lookup_terms(pmus, event, pieces[0], terms, error);
	if (result != LOOKUP_ABSENT || lookup_name(pmus, event, pieces[0], NULL) != LOOKUP_FOUND)
		return result;
	fail(error, ERROR_USAGE, "%s has no term '%s': it takes only period= and name=", pieces[0],
	     *terms);
	return LOOKUP_FAILED;
}

/** Makes the error for a name that is not known, or adds to one that says so. */
static void suggest(const char *text, GError **error)
{
	if (!error || (*error && (*error)->code != ERROR_NOT_FOUND))
		return;
	g_autofree char *cause =
		*error ? g_strdup((*error)->message) : g_strdup_printf("unknown event '%s'", text);
	g_clear_error(error);
	g_autofree char *hint = catalog_hint(text);
	fail(error, ERROR_USAGE, "%s%s. `opar events` lists this machine's", cause, hint);
}

// Whichever way the event was named.
static bool classify(struct kernel_event *event, GError **error)
{
	const struct perf_event_attr *attr = &event->parts[0].attr;
	if (!event->unit)
		event->unit = g_strdup(kernel_event_is_clock(event) ? "nanoseconds" : "count");
	if (attr->exclude_user && attr->exclude_kernel && attr->exclude_hv)
		return fail(error, ERROR_USAGE, "%s excludes every mode", event->name);
	if (attr->type != PERF_TYPE_SOFTWARE)
		return true;

	event->kernel_only = attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
			     attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
			     attr->config == PERF_COUNT_SW_CGROUP_SWITCHES;
	if (event->kernel_only && attr->exclude_kernel)
		return fail(error, ERROR_USAGE,
			    "%s would stay at 0, because it happens only in kernel mode",
			    event->name);
	return true;
}

struct kernel_event *kernel_event_parse_among(const GPtrArray *pmus, const char *text,
					      GError **error)
{
	if (strlen(text) > LIMIT_EVENT_TEXT)
		return fail_null(error, ERROR_LIMIT, "an event's name is longer than %d bytes",
				 LIMIT_EVENT_TEXT);
	g_autoptr(KernelEvent) event = g_new0(struct kernel_event, 1);
	event->name = g_strstrip(g_strdup(text));
	event->scale = 1;
	if (!*event->name || strpbrk(text, "{}")) {
		return fail_null(
			error, ERROR_USAGE,
			*event->name ? "groups in braces are not supported: list the events without"
				     : "an event's name is empty");
	}

	g_autofree char *body = g_strdup(event->name);
	g_autoptr(GString) modifiers = g_string_new(NULL);
	cut_modifiers(body, modifiers);
	if (lookup(pmus, event, body, error) != LOOKUP_FOUND) {
		suggest(body, error);
		return NULL;
	}
	if (!apply_modifiers(event, modifiers->str, error) || !classify(event, error))
		return NULL;
	kernel_event_describe(event);
	return g_steal_pointer(&event);
}

struct kernel_event *kernel_event_parse(const char *text, GError **error)
{
	g_autoptr(GPtrArray) pmus = pmus_read();
	return kernel_event_parse_among(pmus, text, error);
}

static bool add_one(GPtrArray *events, const char *text, GError **error)
{
	if (events->len >= LIMIT_EVENTS)
		return fail(error, ERROR_LIMIT, "more than %d events", LIMIT_EVENTS);
	g_autoptr(KernelEvent) event = kernel_event_parse(text, error);
	if (!event)
		return false;
	for (unsigned i = 0; i < events->len; i++)
		if (g_str_equal(((struct kernel_event *)events->pdata[i])->name, event->name))
			return fail(error, ERROR_USAGE, "the event %s is given twice", event->name);
	g_ptr_array_add(events, g_steal_pointer(&event));
	return true;
}

static bool add_matching_tracepoints(GPtrArray *events, const char *text, GError **error)
{
	g_autofree char *pattern = g_strstrip(g_strdup(text));
	g_autoptr(GString) modifiers = g_string_new(NULL);
	cut_modifiers(pattern, modifiers);

	unsigned before = events->len;
	g_autoptr(GPtrArray) catalog = catalog_read(1U << EVENT_TRACEPOINT);
	for (unsigned i = 0; i < catalog->len; i++) {
		const struct catalog_entry *entry = catalog->pdata[i];
		if (fnmatch(pattern, entry->name, 0) != 0)
			continue;
		g_autofree char *name =
			g_strconcat(entry->name, modifiers->len ? ":" : "", modifiers->str, NULL);
		if (!add_one(events, name, error))
			return false;
	}
	// Without a match, the usual path says why.
	return events->len > before || add_one(events, text, error);
}

char **event_split_list(const char *list)
{
	g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
	do {
		const char *start = list;
		for (bool in_terms = false; *list && (in_terms || *list != ','); list++)
			in_terms ^= *list == '/';
		g_autofree char *text = g_strndup(start, list - start);
		g_strv_builder_add(texts, text);
	} while (*list++);
	return g_strv_builder_end(texts);
}

bool kernel_event_parse_list(GPtrArray *events, const char *text, GError **error)
{
	g_auto(GStrv) texts = event_split_list(text);
	for (char **one = texts; *one; one++) {
		bool is_pattern = strlen(*one) <= LIMIT_EVENT_TEXT && strchr(*one, '*');
		if (!(is_pattern ? add_matching_tracepoints : add_one)(events, *one, error))
			return false;
	}
	return true;
}
