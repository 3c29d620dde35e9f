#include "analyze/selection/selection.h"

#include <fnmatch.h>
#include <string.h>

#include "archive/model/alternatives.h"
#include "base/error.h"
#include "base/quantity.h"

const char *const filter_names[NR_FILTERS] = {
	"event", "process", "thread", "cpu",	  "host",  "label",  "time",
	"since", "until",   "object", "function", "focus", "ignore",
};

static bool parse_cpu(const char *text, int64_t *cpu)
{
	return g_ascii_string_to_signed(text, 10, 0, INT32_MAX, cpu, NULL);
}

static bool parse_cpus(const char *text, GArray *ranges)
{
	g_auto(GStrv) items = g_strsplit(text, ",", -1);
	for (char **item = items; *item; item++) {
		char *dash = strchr(*item, '-');
		if (dash)
			*dash = '\0';
		struct selected_range range;
		if (!parse_cpu(g_strstrip(*item), &range.first) ||
		    !parse_cpu(dash ? g_strstrip(dash + 1) : *item, &range.last) ||
		    range.first > range.last)
			return false;
		g_array_append_val(ranges, range);
	}
	return *text;
}

// Ranges that overlap or meet become one, so that no part of a wait is taken twice.
static void insert_range(GArray *ranges, struct selected_range added)
{
	guint at = 0;
	while (at < ranges->len) {
		struct selected_range other = g_array_index(ranges, struct selected_range, at);
		if (added.last + 1 < other.first)
			break;
		if (other.last + 1 < added.first) {
			at++;
			continue;
		}
		added = (struct selected_range){ MIN(added.first, other.first),
						 MAX(added.last, other.last) };
		g_array_remove_index(ranges, at);
	}
	g_array_insert_val(ranges, at, added);
}

static bool parse_times(const char *text, GArray *ranges)
{
	// perf spells a range with a comma.
	g_auto(GStrv) ends = g_strsplit_set(text, "-,", -1);
	struct selected_range range = { INT64_MIN, INT64_MAX };
	if (g_strv_length(ends) != 2 ||
	    (*g_strstrip(ends[0]) && !quantity_parse_duration(ends[0], &range.first)) ||
	    (*g_strstrip(ends[1]) && !quantity_parse_duration(ends[1], &range.last)) ||
	    range.first >= range.last)
		return false;
	// The end is left out, so that ranges which meet count no sample twice.
	range.last--;
	insert_range(ranges, range);
	return true;
}

GRegex *selection_compile(const char *pattern, GError **error)
{
	// GRegex takes valid UTF-8 on trust.
	if (!g_utf8_validate(pattern, -1, NULL))
		return fail_null(error, ERROR_USAGE, "the regular expression is not UTF-8");
	g_autoptr(GError) fault = NULL;
	GRegex *regex = g_regex_new(pattern, 0, 0, &fault);
	if (regex)
		return regex;
	// Names such as `operator[]` and Go's `pkg.(*T).Run` are no expressions, and mean
	// themselves.
	g_autofree char *literal = g_regex_escape_string(pattern, -1);
	if (strstr(pattern, "[]") || strstr(pattern, ".(*") || strstr(pattern, "**"))
		regex = g_regex_new(literal, 0, 0, NULL);
	if (!regex)
		fail(error, ERROR_USAGE, "%s", fault->message);
	return regex;
}

static bool parse_value(struct selection *selection, enum filter filter, const char *value,
			GError **error)
{
	switch (filter) {
	case FILTER_CPU:
		selection->cpus =
			selection->cpus ?: g_array_new(false, false, sizeof(struct selected_range));
		return parse_cpus(value, selection->cpus) ||
		       fail(error, ERROR_USAGE, "'%s' is not a list of CPUs, such as 0,2-3", value);
	case FILTER_TIME:
		selection->times =
			selection->times
				?: g_array_new(false, false, sizeof(struct selected_range));
		return parse_times(value, selection->times) ||
		       fail(error, ERROR_USAGE,
			    "'%s' is not a range of time, such as 1.5-3, 500ms- or -2m", value);
	case FILTER_SINCE:
	case FILTER_UNTIL:
		return !selection->filters[filter] ||
		       fail(error, ERROR_USAGE, "--%s is given twice", filter_names[filter]);
	case FILTER_LABEL:
		return strchr(value, '=') ||
		       fail(error, ERROR_USAGE, "'%s' is not KEY=VALUE", value);
	case FILTER_FOCUS:
	case FILTER_IGNORE: {
		g_autoptr(GRegex) regex = selection_compile(value, error);
		return regex != NULL;
	}
	default:
		return true;
	}
}

bool selection_add(struct selection *selection, enum filter filter, const char *value,
		   GError **error)
{
	if (!parse_value(selection, filter, value, error))
		return false;
	if (!selection->filters[filter])
		selection->filters[filter] = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(selection->filters[filter], g_strdup(value));
	return true;
}

static void respell(GPtrArray *values, int64_t date)
{
	date_text text;
	if (!values)
		return;
	g_ptr_array_set_size(values, 0);
	g_ptr_array_add(values, g_strdup(date_iso(text, date)));
}

bool selection_settle_dates(struct selection *selection, int64_t now, GError **error)
{
	GPtrArray *since = selection->filters[FILTER_SINCE];
	GPtrArray *until = selection->filters[FILTER_UNTIL];
	if (selection->times && (since || until))
		return fail(error, ERROR_USAGE, "give --time, or --since and --until, not both");
	if (!date_range_parse(since ? since->pdata[0] : NULL, until ? until->pdata[0] : NULL, now,
			      &selection->dates, error))
		return false;
	respell(since, selection->dates.since);
	respell(until, selection->dates.until);
	return true;
}

void selection_clear(struct selection *selection)
{
	for (int i = 0; i < NR_FILTERS; i++)
		g_clear_pointer(&selection->filters[i], g_ptr_array_unref);
	g_clear_pointer(&selection->cpus, g_array_unref);
	g_clear_pointer(&selection->times, g_array_unref);
}

char *selection_describe(const struct selection *selection)
{
	GString *text = g_string_new(NULL);
	for (int i = 0; i < NR_FILTERS; i++)
		for (guint j = 0; selection->filters[i] && j < selection->filters[i]->len; j++)
			g_string_append_printf(text, "%s--%s %s", text->len ? " " : "",
					       filter_names[i],
					       (char *)g_ptr_array_index(selection->filters[i], j));
	return g_string_free(text, false);
}

bool name_matches(const char *pattern, const char *name)
{
	// Names such as "[kernel]" and "operator*" must match themselves.
	return g_str_equal(pattern, name) ||
	       (strpbrk(pattern, "*?") && fnmatch(pattern, name, FNM_NOESCAPE) == 0);
}

bool filter_passes(const struct selection *selection, enum filter filter, const char *name)
{
	const GPtrArray *patterns = selection->filters[filter];
	for (guint i = 0; patterns && i < patterns->len; i++)
		if (name_matches(g_ptr_array_index(patterns, i), name))
			return true;
	return !patterns;
}

// Not so for "(int)::{lambda()#1}::operator()()", which goes on to name a function within.
static bool is_parameter_list(const char *rest)
{
	if (*rest != '(')
		return false;
	for (int depth = 0; *rest; rest++) {
		depth += (*rest == '(') - (*rest == ')');
		if (!depth && g_str_has_prefix(rest, "::"))
			return false;
	}
	return true;
}

static bool spelling_matches(const char *pattern, const char *name)
{
	size_t length = strlen(pattern);
	return name_matches(pattern, name) ||
	       (length && strncmp(pattern, name, length) == 0 && is_parameter_list(name + length));
}

bool function_matches(const char *pattern, const char *name)
{
	if (!name_is_ambiguous(name))
		return spelling_matches(pattern, name);
	// "others" is no function's name, so a glob such as "*ers" must not find it.
	g_autofree char *known = name_without_others(name);
	bool matches = g_str_equal(pattern, name) || spelling_matches(pattern, known ?: name);
	g_auto(GStrv) names = name_alternatives(known ?: name);
	for (char **each = names; *each; each++)
		matches |= spelling_matches(pattern, *each);
	return matches;
}
