#include "base/quantity.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/limits.h"

struct unit {
	const char *name;
	double scale;
};

// Largest first; the empty name ends each list.
static const struct unit time_units[] = {
	{ "d", 86400e9 }, { "h", 3600e9 }, { "min", 60e9 }, { "m", 60e9 }, { "s", 1e9 },
	{ "ms", 1e6 },	  { "us", 1e3 },   { "ns", 1 },	    { "", 1e9 },
};

static const struct unit size_units[] = {
	{ "TiB", 1024.0 * GIB },
	{ "TB", 1024.0 * GIB },
	{ "T", 1024.0 * GIB },
	{ "GiB", GIB },
	{ "GB", GIB },
	{ "G", GIB },
	{ "MiB", MIB },
	{ "MB", MIB },
	{ "M", MIB },
	{ "KiB", KIB },
	{ "KB", KIB },
	{ "K", KIB },
	{ "B", 1 },
	{ "", 1 },
};

static bool parse(const char *text, const struct unit *unit, int64_t *amount)
{
	size_t length = strspn(text, "0123456789.");
	char *end;
	double number = g_ascii_strtod(text, &end);
	if (!length || end != text + length)
		return false;
	for (end += strspn(end, " "); g_ascii_strcasecmp(end, unit->name) != 0; unit++)
		if (!*unit->name)
			return false;
	if (number * unit->scale >= 0x1p62)
		return false;
	*amount = llround(number * unit->scale);
	return true;
}

bool quantity_parse_duration(const char *text, int64_t *nanoseconds)
{
	return parse(text, time_units, nanoseconds);
}

bool quantity_parse_size(const char *text, uint64_t *bytes)
{
	return parse(text, size_units, (int64_t *)bytes);
}

const char *quantity_count(quantity_text text, int64_t count)
{
	char digits[24], *out = text;
	int length = snprintf(digits, sizeof(digits), "%" PRId64, count);
	for (int i = 0; i < length; i++) {
		if (i > (count < 0) && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	*out = '\0';
	return text;
}

const char *quantity_counted(quantity_text text, int64_t count, const char *noun)
{
	size_t length = strlen(quantity_count(text, count));
	snprintf(text + length, sizeof(quantity_text) - length, " %s%s", noun,
		 count == 1 ? "" : "s");
	return text;
}

const char *quantity_percent(quantity_text text, double percent)
{
	bool is_tiny = percent > 0 && percent < 0.05;
	snprintf(text, sizeof(quantity_text), "%s%.1f%%", is_tiny ? "<" : "",
		 is_tiny ? 0.1 : percent);
	return text;
}

const char *quantity_percent_bound(quantity_text text, double percent)
{
	return quantity_percent(text, percent > 0 ? MAX(percent, 0.1) : percent);
}

static const char *format(quantity_text text, double amount, const struct unit *units, size_t count)
{
	const struct unit *unit = units;
	while (unit < units + count - 1 && fabs(amount) < unit->scale)
		unit++;
	double number = amount / unit->scale;
	int decimals = unit->scale == 1 || fabs(number) >= 100 ? 0 : fabs(number) >= 10 ? 1 : 2;
	snprintf(text, sizeof(quantity_text), "%.*f %s", decimals, number, unit->name);
	return text;
}

const char *quantity_duration(quantity_text text, int64_t nanoseconds)
{
	static const struct unit units[] = {
		{ "h", 3600e9 }, { "s", 1e9 }, { "ms", 1e6 }, { "us", 1e3 }, { "ns", 1 },
	};
	return format(text, nanoseconds, units, G_N_ELEMENTS(units));
}

const char *quantity_size(quantity_text text, int64_t bytes)
{
	static const struct unit units[] = {
		{ "GiB", GIB },
		{ "MiB", MIB },
		{ "KiB", KIB },
		{ "B", 1 },
	};
	return format(text, bytes, units, G_N_ELEMENTS(units));
}

const char *quantity_of(quantity_text text, int64_t amount, const char *unit)
{
	if (g_str_equal(unit, "nanoseconds"))
		return quantity_duration(text, amount);
	return g_str_equal(unit, "bytes") ? quantity_size(text, amount)
					  : quantity_count(text, amount);
}

const char *quantity_date(quantity_text text, int64_t nanoseconds)
{
	// Not gmtime(), since time_t may end in 2038.
	g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(nanoseconds / SECOND);
	g_autofree char *spelt = g_date_time_format(date, "%FT%TZ");
	g_strlcpy(text, spelt, sizeof(quantity_text));
	return text;
}
