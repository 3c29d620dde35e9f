// Times as logs and other programs print them, which users paste.
#pragma once

#include <glib.h>

/**
 * Returns @text in the form "2026-01-31 03:12:00 ZONE", or as it is if it has none of those forms.
 * Without a year, it is the last such day up to @today.
 */
char *log_date_rewrite(const char *text, GDateTime *today);
