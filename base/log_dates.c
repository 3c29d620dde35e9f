#include "base/log_dates.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define MONTHS "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
#define MONTH "(?<month>" MONTHS ")"
#define TIME "(?<time>\\d\\d?:[\\d:.,]+( [ap]m)?)"
#define ZONE "( +(?<zone>[+-][\\d:]+|[a-z]{3,5}))?"

static const char pattern[] =
	"(?J)^\\s*((mon|tue|wed|thu|fri|sat|sun),? +)?("
	"(?<iso>\\d{4}-.*)|"							  // systemctl
	MONTH " +(?<day>\\d\\d?) +" TIME ZONE "( +(?<year>\\d{4}))?|"		  // date, syslog
	"(?<day>\\d\\d?)[ /]" MONTH "[ /](?<year>\\d{4})[ :]" TIME ZONE ")\\s*$"; // HTTP, its logs

static char *part(const GMatchInfo *found, const char *name)
{
	return g_match_info_fetch_named(found, name) ?: g_strdup("");
}

char *log_date_rewrite(const char *text, GDateTime *today)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) found = NULL;
	if (!g_regex_match(regex, text, 0, &found))
		return g_strdup(text);
	g_autofree char *name = part(found, "month");
	if (!*name)
		return part(found, "iso");
	g_autofree char *lower = g_ascii_strdown(name, -1), *days = part(found, "day");
	g_autofree char *years = part(found, "year"), *time = part(found, "time");
	g_autofree char *zone = part(found, "zone");
	const char *months = MONTHS;
	long month = (strstr(months, lower) - months) / (long)strlen("jan|") + 1;
	long day = strtol(days, NULL, 10);
	int this_year, this_month, this_day;
	g_date_time_get_ymd(today, &this_year, &this_month, &this_day);
	bool is_to_come = month > this_month || (month == this_month && day > this_day);
	return g_strdup_printf("%04ld-%02ld-%02ld %s %s",
			       *years ? strtol(years, NULL, 10) : this_year - is_to_come, month,
			       day, time, zone);
}
