#include <string.h>

#include "base/dates.h"
#include "base/quantity.h"

static int64_t date_of(const char *iso)
{
	g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(iso, NULL);
	return g_date_time_to_unix(date) * SECOND + g_date_time_get_microsecond(date) * 1000LL;
}

/** @wanted is "SINCE/UNTIL" in ISO 8601, or part of an error. */
static void check(const char *now, const char *since, const char *until, const char *wanted)
{
	struct date_range range;
	g_autoptr(GError) error = NULL;
	if (!date_range_parse(since, until, date_of(now), &range, &error)) {
		if (!strstr(error->message, wanted))
			g_assert_cmpstr(error->message, ==, wanted);
		return;
	}
	date_text first, last;
	g_autofree char *found = g_strconcat(since ? date_iso(first, range.since) : "", "/",
					     until ? date_iso(last, range.until) : "", NULL);
	g_assert_cmpstr(found, ==, wanted);
}

static void test_spellings(void)
{
	const char *now = "2026-01-31T03:22:00+01";
	const char *same[] = {
		"2026-01-31T03:12",
		"2026-01-31 03:12:00",
		"2026-01-31t02:12z",
		"20260131T031200",
		"20260131T0212Z",
		"2026-01-31T04:12:00+02:00",
		"2026-01-31T04:12+0200",
		"2026-01-30T21:12-05",
		"2026-01-31 02:12:00 UTC",
		"2026-01-31 03:12:00 +01:00",
		"2026/01/31 03:12",
		"03:12 CET",
		"02:12Z",
		"03:12",
		" 3:12 ",
		"3:12am",
		"Today 03:12",
		"today at 3:12 AM",
		"10m ago",
		"10 minutes ago",
		"600s ago",
		"9min 60 sec ago",
		"@1769825520",
		"Jan 31 03:12:00",
		"Sat Jan 31 03:12:00 CET 2026",
		"Sat Jan 31 02:12:00 AM UTC 2026",
		"Sat 2026-01-31 03:12:00 CET",
		"Sat, 31 Jan 2026 02:12:00 GMT",
		"31/Jan/2026:04:12:00 +0200",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
		check(now, same[i], NULL, "2026-01-31T03:12:00+01:00/");
	check(now, "yesterday 03:12", "now", "2026-01-30T03:12:00+01:00/2026-01-31T03:22:00+01:00");
	check(now, "yesterday", "2026-01-30T24:00",
	      "2026-01-30T00:00:00+01:00/2026-01-31T00:00:00+01:00");
	check(now, "1w ago", "03:12:00,25",
	      "2026-01-24T03:22:00+01:00/2026-01-25T03:12:00.250+01:00");
	const char *bad[] = { "",    "10",    "10m",	"25:00",      "03:60", "13pm",
			      "ago", "x ago", "1M ago", "31.01.2026", "\xff" };
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		check(now, bad[i], NULL, "is not a time");
	const char *dashed[] = { "03:12-03:17", "yesterday 14:00-15:00", "20260131-0312",
				 "2026-01-31-03:12" };
	for (size_t i = 0; i < G_N_ELEMENTS(dashed); i++)
		check(now, dashed[i], NULL, "may not be meant as a zone");
	check(now, "21:12 -05:00", NULL, "2026-01-31T03:12:00+01:00/");
	check(now, "Dec  1 23:00:01", NULL, "2025-12-01T23:00:01+01:00/");
	check(now, "2026-02-30", NULL, "no such day");
	check(now, "03:12 EST", NULL, "the local zone is not EST");
	check(now, "03:12 Mars/Olympus", NULL, "there is no time zone");
	check(now, "5m ago", "10m ago", "must end after it begins");
}

static void test_midnight(void)
{
	const char *now = "2026-01-31T01:00:00+01";
	check(now, "03:12", NULL, "2026-01-30T03:12:00+01:00/");
	check(now, NULL, "03:12", "/2026-01-30T03:12:00+01:00");
	check(now, "23:50", "00:10", "2026-01-30T23:50:00+01:00/2026-01-31T00:10:00+01:00");
	check(now, "00:55", "01:05", "2026-01-31T00:55:00+01:00/2026-01-31T01:05:00+01:00");
	check(now, "23:50", "2026-01-10 00:10",
	      "2026-01-09T23:50:00+01:00/2026-01-10T00:10:00+01:00");
}

static void test_changes_of_the_clocks(void)
{
	const char *spring = "2026-03-29T12:00:00Z", *autumn = "2026-10-25T12:00:00Z";
	check(spring, "02:30", NULL, "never came");
	check(spring, "01:30", "03:30", "2026-03-29T01:30:00+01:00/2026-03-29T03:30:00+02:00");
	check(spring, "yesterday 14:00", "1d ago", "must end after");
	check("2026-03-30T12:00:00Z", "02:30", NULL, "2026-03-30T02:30:00+02:00/");
	check("2026-03-28T12:00:00Z", "02:30", NULL, "2026-03-28T02:30:00+01:00/");
	check(autumn, "02:30", NULL,
	      "came twice, as the clocks were put back: say 2026-10-25T02:30:00+02:00 or "
	      "2026-10-25T02:30:00+01:00");
	check(autumn, "01:00", "02:30", "came twice");
	check(autumn, "02:30 CEST", "02:30 CET",
	      "2026-10-25T02:30:00+02:00/2026-10-25T02:30:00+01:00");
	check(autumn, "01:59", "03:00", "2026-10-25T01:59:00+02:00/2026-10-25T03:00:00+01:00");
}

int main(int argc, char **argv)
{
	g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/dates/spellings", test_spellings);
	g_test_add_func("/dates/midnight", test_midnight);
	g_test_add_func("/dates/changes-of-the-clocks", test_changes_of_the_clocks);
	return g_test_run();
}
