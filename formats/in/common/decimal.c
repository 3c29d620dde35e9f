#include "formats/in/common/decimal.h"

#include "formats/in/common/line_reader.h"

#define MAX_EXPONENT 999

/** Returns false, and changes nothing, if there is no room. */
static bool append_digit(int64_t *digits, int digit)
{
	if (*digits > (INT64_MAX - digit) / 10)
		return false;
	*digits = *digits * 10 + digit;
	return true;
}

bool decimal_parse(const char *text, struct decimal *number)
{
	char *at = (char *)text;
	*number = (struct decimal){ 0 };
	if (!scan_count(&at, &number->digits) && !(at[0] == '.' && g_ascii_isdigit(at[1])))
		return false;
	if (!*at)
		return true;
	bool has_room = true;
	if (scan_prefix(&at, "."))
		for (; g_ascii_isdigit(*at); at++) {
			has_room = has_room && append_digit(&number->digits, *at - '0');
			number->exponent -= has_room;
		}
	if (scan_prefix(&at, "e") || scan_prefix(&at, "E")) {
		bool is_negative = *at == '-';
		at += is_negative || *at == '+';
		int64_t exponent;
		if (!scan_count(&at, &exponent) || exponent > MAX_EXPONENT)
			return false;
		number->exponent += (int)(is_negative ? -exponent : exponent);
	}
	for (; number->exponent < 0 && number->digits % 10 == 0; number->exponent++)
		number->digits /= 10;
	return !*at;
}

bool decimal_scale(struct decimal number, int places, int64_t *value)
{
	*value = number.digits;
	for (int power = number.exponent + places; power && *value; power += power < 0 ? 1 : -1) {
		if (power < 0)
			*value = *value / 10 + (power == -1 && *value % 10 >= 5);
		else if (!append_digit(value, 0))
			return false;
	}
	return true;
}
