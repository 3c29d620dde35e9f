#include "base/dates.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log_dates.h"
#include "base/quantity.h"
#include "base/sorted.h"

#define DAY 86400
#define LAST_SECOND (INT64_MAX / SECOND - DAY)
#define DEFAULT_RULES ",M3.2.0,M11.1.0" // of summer time, where TZ names one and gives none

// "Wall" seconds are what a zone's clocks show, counted as if that were UTC.

static int interval_at(GTimeZone *zone, int64_t second)
{
	return g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, second);
}

static int32_t offset_at(GTimeZone *zone, int64_t second)
{
	return g_time_zone_get_offset(zone, interval_at(zone, second));
}

// GLib refuses some values of TZ that the C library takes, and would use the system's zone.
static void *find_local_zone(void *unused)
{
	const char *name = g_getenv("TZ");
	if (!name)
		return g_time_zone_new_local();
	name += *name == ':';
	g_autofree char *with_rules = g_strconcat(name, DEFAULT_RULES, NULL);
	return g_time_zone_new_identifier(name) ?: g_time_zone_new_identifier(with_rules) ?: g_time_zone_new_utc();
}

static GTimeZone *local_zone(void)
{
	static GOnce once = G_ONCE_INIT;
	return g_once(&once, find_local_zone, NULL);
}

int32_t date_local_offset(int64_t date)
{
	return offset_at(local_zone(), date / SECOND);
}

static const char *format(date_text text, int64_t date, int32_t offset, int nr_decimals,
			  bool is_iso)
{
	date = MAX(date, 0);
	g_autoptr(GDateTime) wall = g_date_time_new_from_unix_utc(date / SECOND + offset);
	g_autofree char *whole = g_date_time_format(wall, is_iso ? "%FT%T" : "%F %T");
	char fraction[16], zone[16];
	snprintf(fraction, sizeof(fraction), ".%09d", (int)(date % SECOND));
	snprintf(zone, sizeof(zone), "%c%02d:%02d", offset < 0 ? '-' : '+', abs(offset) / 3600,
		 abs(offset) / 60 % 60);
	const char *utc = is_iso ? "Z" : "UTC";
	g_snprintf(text, sizeof(date_text), "%s%.*s%s%s", whole, nr_decimals ? nr_decimals + 1 : 0,
		   fraction, is_iso ? "" : " ", offset ? zone : utc);
	return text;
}

const char *date_iso(date_text text, int64_t date)
{
	int nr_decimals = 0;
	for (int64_t unit = SECOND; date % unit; unit /= 1000)
		nr_decimals += 3;
	return format(text, date, date_local_offset(date), nr_decimals, true);
}

const char *date_spell(date_text text, int64_t date, int nr_decimals)
{
	return format(text, date, date_local_offset(date), nr_decimals, false);
}

/** One end of a range, as it was typed. */
struct moment {
	const char *text;
	enum {
		ABSENT,
		SETTLED,
		ON_A_DAY,
		ON_ANY_DAY
	} kind;
	int64_t date; // once it is settled
	int64_t day, second, nanosecond;
	bool has_time;
	GTimeZone *zone;
	char *abbreviation; // that the zone must have at the time, or NULL
};

static void moment_clear(struct moment *moment)
{
	g_clear_pointer(&moment->zone, g_time_zone_unref);
	g_free(moment->abbreviation);
}
typedef struct moment Moment;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Moment, moment_clear)

static GMatchInfo *match(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) found = NULL;
	return g_regex_match(regex, text, 0, &found) ? g_steal_pointer(&found) : NULL;
}

/** A group's text, or NULL if it is empty. */
static char *part(const GMatchInfo *found, const char *name)
{
	g_autofree char *text = g_match_info_fetch_named(found, name);
	return text && *text ? g_steal_pointer(&text) : NULL;
}

static int64_t number(const GMatchInfo *found, const char *name)
{
	g_autofree char *text = part(found, name);
	return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

static int64_t fraction_of(const GMatchInfo *found)
{
	g_autofree char *digits = part(found, "fraction");
	char padded[10];
	g_snprintf(padded, sizeof(padded), "%s000000000", digits ?: "");
	return g_ascii_strtoll(padded, NULL, 10);
}

/** "10m", "1h30m", "2 hours 5 minutes" */
static bool parse_age(const char *text, int64_t *age)
{
	*age = 0;
	do {
		g_autoptr(GMatchInfo) found =
			match("^\\s*(?<amount>[0-9.]+)\\s*(?<unit>ms|s(ec(ond)?s?)?|m(in(ute)?s?)?|"
			      "h((ou)?rs?)?|d(ays?)?|w(eeks?)?)(?![a-z])\\s*",
			      text);
		if (!found)
			return false;
		g_autofree char *amount = part(found, "amount"), *unit = part(found, "unit");
		if (g_str_equal(unit, "M")) // months, to systemd and Grafana
			return false;
		int times = g_ascii_tolower(*unit) == 'w' ? 7 : 1, length;
		g_autofree char *plain =
			g_strdup_printf("%s%.*s", amount, g_ascii_strcasecmp(unit, "ms") ? 1 : 2,
					times == 1 ? unit : "d");
		int64_t more;
		if (!quantity_parse_duration(plain, &more) ||
		    __builtin_mul_overflow(more, times, &more) ||
		    __builtin_add_overflow(*age, more, age))
			return false;
		g_match_info_fetch_pos(found, 0, NULL, &length);
		text += length;
	} while (*text);
	return true;
}

static bool parse_settled(const char *text, int64_t now, int64_t *date)
{
	g_autoptr(GMatchInfo) found = match(
		"^\\s*(now|(?<age>.+?)\\s*ago|@(?<second>\\d{1,10})(\\.(?<fraction>\\d+))?)\\s*$",
		text);
	if (!found)
		return false;
	g_autofree char *words = part(found, "age");
	int64_t age = 0;
	if (words && !parse_age(words, &age))
		return false;
	int64_t second = MIN(number(found, "second"), LAST_SECOND);
	*date = strchr(text, '@') ? second * SECOND + fraction_of(found) : now - age;
	*date = MAX(*date, 1);
	return true;
}

static bool parse_zone(struct moment *moment, const char *name, GError **error)
{
	if (!name)
		moment->zone = g_time_zone_ref(local_zone());
	else if (g_regex_match_simple("^(Z|UTC|GMT)$", name, G_REGEX_CASELESS, 0))
		moment->zone = g_time_zone_new_utc();
	else if (!g_ascii_isalpha(*name) || strchr(name, '/'))
		moment->zone = g_time_zone_new_identifier(name);
	else {
		// The same letters mean different zones around the world, so only ours are taken.
		moment->zone = g_time_zone_ref(local_zone());
		moment->abbreviation = g_strdup(name);
	}
	return moment->zone ||
	       fail(error, ERROR_USAGE, "'%s': there is no time zone %s", moment->text, name);
}

static bool parse_time_of_day(struct moment *moment, const GMatchInfo *found)
{
	g_autofree char *digits = part(found, "hour"), *half = part(found, "half");
	int64_t hour = number(found, "hour"), minute = number(found, "minute"),
		second = number(found, "second");
	if (half && (hour < 1 || hour > 12))
		return false;
	if (half)
		hour = hour % 12 + (g_ascii_tolower(*half) == 'p' ? 12 : 0);
	moment->has_time = digits != NULL;
	moment->second = (hour * 60 + minute) * 60 + second;
	moment->nanosecond = fraction_of(found);
	return minute < 60 && second <= 60 && moment->second <= DAY;
}

static int64_t wall_at(const struct moment *moment, int64_t date)
{
	return date / SECOND + offset_at(moment->zone, date / SECOND);
}

// A number alone, such as 10, is not a time: it may well mean an age.
static const char calendar_pattern[] =
	"(?J)^\\s*((?<year>\\d{4})(?<dash>[-/]?)(?<month>\\d\\d)\\k<dash>(?<day>\\d\\d)|"
	"(?<word>today|yesterday))?"
	"([T_ ]*(at "
	"+)?((?<hour>\\d\\d?):(?<minute>\\d\\d)(:(?<second>\\d\\d)([.,](?<fraction>\\d+))?)?|"
	"(?<=T)(?<hour>\\d\\d)((?<minute>\\d\\d)((?<second>\\d\\d)([.,](?<fraction>\\d+))?)?)?|"
	"(?<hour>\\d\\d?)(?= *[ap]m))( *(?<half>[ap]m)\\b)?)?"
	" *(?<zone>[+-]\\d\\d(:?\\d\\d)?|Z|[a-z]{3,5}|[a-z]+/[-+/\\w]+)?\\s*$";

static bool parse_moment(struct moment *moment, const char *text, int64_t now, GError **error)
{
	moment->text = text;
	moment->kind = text ? SETTLED : ABSENT;
	if (!text || parse_settled(text, now, &moment->date))
		return true;
	g_autoptr(GDateTime) today =
		g_date_time_new_from_unix_utc(now / SECOND + date_local_offset(now));
	g_autofree char *plain = log_date_rewrite(text, today);
	g_autoptr(GMatchInfo) found = match(calendar_pattern, plain);
	g_autofree char *year = found ? part(found, "year") : NULL;
	g_autofree char *word = found ? part(found, "word") : NULL;
	if (!found || !parse_time_of_day(moment, found) || !(year || word || moment->has_time))
		return fail(error, ERROR_USAGE,
			    "'%s' is not a time, such as 03:12, 'yesterday 03:12', '10m ago' or "
			    "2026-01-31T03:12:00Z",
			    text);
	g_autofree char *zone = part(found, "zone");
	// A dash also joins the ends of a range, and a time to its day.
	if (zone && *zone == '-' && !(year && moment->has_time) &&
	    g_strrstr(plain, zone)[-1] != ' ')
		return fail(error, ERROR_USAGE,
			    "'%s': %s may not be meant as a zone; if it is, put a space before it. "
			    "A range needs --since and --until, and a day and time a space or T",
			    text, zone);
	if (!parse_zone(moment, zone, error))
		return false;
	moment->kind = year || word ? ON_A_DAY : ON_ANY_DAY;
	moment->day = wall_at(moment, now) / DAY - (word && g_ascii_tolower(*word) == 'y');
	if (!year)
		return true;
	g_autoptr(GDateTime) midnight = g_date_time_new_utc(
		number(found, "year"), number(found, "month"), number(found, "day"), 0, 0, 0);
	if (!midnight)
		return fail(error, ERROR_USAGE, "'%s': there is no such day", text);
	moment->day = g_date_time_to_unix(midnight) / DAY;
	return true;
}

static bool is_reading(const struct moment *moment, int64_t wall, int32_t offset)
{
	int interval = interval_at(moment->zone, wall - offset);
	return g_time_zone_get_offset(moment->zone, interval) == offset &&
	       (!moment->abbreviation ||
		!g_ascii_strcasecmp(moment->abbreviation,
				    g_time_zone_get_abbreviation(moment->zone, interval)));
}

static int64_t date_of(const struct moment *moment, int64_t second)
{
	return MAX(CLAMP(second, 0, LAST_SECOND) * SECOND + moment->nanosecond, 1);
}

// Where clocks are changed, a time on them comes twice or never.
static bool settle(struct moment *moment, GError **error)
{
	int64_t wall = moment->day * DAY + moment->second;
	int32_t old = offset_at(moment->zone, wall - DAY),
		new = offset_at(moment->zone, wall + DAY);
	bool is_old = is_reading(moment, wall, old), is_new = is_reading(moment, wall, new);
	moment->kind = SETTLED;
	moment->date = date_of(moment, wall - (is_new && !is_old ? new : old));
	if (!is_old && !is_new && moment->abbreviation)
		return fail(
			error, ERROR_USAGE,
			"'%s': the local zone is not %s then; give an offset such as +02:00, or "
			"a place such as Europe/Berlin",
			moment->text, moment->abbreviation);
	// A day begins with its first moment, whatever the clocks show then.
	if (old == new || is_old != is_new || !moment->has_time)
		return true;
	date_text first, second;
	return fail(error, ERROR_USAGE, "'%s' %s: say %s or %s", moment->text,
		    is_old ? "came twice, as the clocks were put back"
			   : "never came, as the clocks were put forward",
		    format(first, date_of(moment, wall - old), old, 0, true),
		    format(second, date_of(moment, wall - new), new, 0, true));
}

/** Gives a time the day on which it is the nearest before or after @anchor. */
static bool settle_near(struct moment *moment, int64_t anchor, bool is_after, GError **error)
{
	int64_t wall = wall_at(moment, anchor);
	moment->day = wall / DAY + (is_after ? -1 : 1);
	for (;; moment->day += is_after ? 1 : -1) {
		// A fault on a day that is not meant does not matter.
		int64_t typed = moment->day * DAY + moment->second;
		bool is_clear = settle(moment, NULL);
		int32_t other = offset_at(moment->zone, typed + DAY);
		int64_t first = moment->date, last = first;
		if (!is_clear) {
			first = MIN(first, date_of(moment, typed - other));
			last = MAX(last, date_of(moment, typed - other));
		}
		if ((is_after ? last > anchor : first <= anchor) || llabs(typed - wall) > 2 * DAY)
			return settle(moment, error);
	}
}

bool date_range_parse(const char *since, const char *until, int64_t now, struct date_range *range,
		      GError **error)
{
	g_auto(Moment) start = { 0 };
	g_auto(Moment) end = { 0 };
	if (!parse_moment(&start, since, now, error) || !parse_moment(&end, until, now, error) ||
	    (start.kind == ON_A_DAY && !settle(&start, error)) ||
	    (end.kind == ON_A_DAY && !settle(&end, error)))
		return false;
	if (start.kind == ON_ANY_DAY &&
	    !settle_near(&start, end.kind == SETTLED ? end.date - 1 : now, false, error))
		return false;
	if (end.kind == ON_ANY_DAY &&
	    !settle_near(&end, since ? start.date : now, since != NULL, error))
		return false;
	*range = (struct date_range){ start.date, end.date };
	date_text first, last;
	return !since || !until || start.date < end.date ||
	       fail(error, ERROR_USAGE, "the range must end after it begins, but is from %s to %s",
		    date_spell(first, start.date, 0), date_spell(last, end.date, 0));
}

DEFINE_RISING_ORDER(compare_ranges, struct date_range, since)

void date_ranges_join(GArray *ranges, int64_t slack)
{
	g_array_sort(ranges, compare_ranges);
	struct date_range *all = (struct date_range *)ranges->data;
	guint count = 0;
	for (guint i = 0; i < ranges->len; i++)
		if (count && all[i].since - slack <= all[count - 1].until)
			all[count - 1].until = MAX(all[count - 1].until, all[i].until);
		else
			all[count++] = all[i];
	g_array_set_size(ranges, count);
}

static void append_range(GString *text, const char *lead, int64_t since, int64_t until)
{
	date_text date;
	g_string_append(text, lead);
	if (since)
		g_string_append_printf(text, " from %s", date_spell(date, since, 0));
	if (until)
		g_string_append_printf(text, " %s %s", since ? "to" : "before",
				       date_spell(date, until, 0));
	else
		g_string_append(text, " on");
}

char *date_range_explain_miss(const struct date_range *wanted, GArray *recorded)
{
	date_ranges_join(recorded, 0);
	const struct date_range *all = (struct date_range *)recorded->data;
	guint nr_before = 0;
	for (guint i = 0; i < recorded->len; i++) {
		if (date_range_meets(wanted, all[i].since, all[i].until - 1))
			return NULL;
		nr_before += all[i].since < wanted->since;
	}
	GString *text = g_string_new(NULL);
	append_range(text, "nothing was recorded", wanted->since, wanted->until);
	// Ends are rounded up, so that the range which is shown takes in all when it is typed.
	for (guint first = 0, end; first < recorded->len; first = end) {
		end = first < nr_before ? nr_before : recorded->len;
		append_range(text, first ? ", and" : "; there are recordings",
			     all[first].since ?: 1,
			     MIN(all[end - 1].until, INT64_MAX - SECOND) + SECOND - 1);
	}
	return g_string_free(text, false);
}
