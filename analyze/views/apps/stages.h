// The stages of app_report_build().
#pragma once

#include "analyze/views/apps/report.h"
#include "base/hash.h"

/** Finds the symbol of each frame, on first use. */
struct app_symbols {
	struct app_report *report;
	struct table keys; // a key's id is one more than its index in report->all_symbols
	uint32_t *by_frame;
	GHashTable *demangled;
};

/** Returns a table from the string id of each sampled symbol's mangled name to its shown name. */
GHashTable *app_demangle_all(struct app_report *report);

void app_symbols_init(struct app_symbols *symbols, struct app_report *report);
void app_symbols_clear(struct app_symbols *symbols);

/** Returns an index in report->all_symbols. */
uint32_t app_symbols_find(struct app_symbols *symbols, uint32_t frame);

/** Moves each symbol's file and line to those of its first instruction. */
void app_symbols_locate_entries(struct app_report *report);

/** Returns a copy of @text that lasts as long as the report. Equal texts have one address. */
static inline const char *app_report_keep(struct app_report *report, const char *text)
{
	return string_set_keep(report->texts, text);
}

/** Adds up the samples and arcs. Setups and classes are left in order of appearance. */
void app_report_gather(struct app_report *report);

/** Puts everything in order, and fills in the sums, the lists and the arcs. */
void app_report_arrange(struct app_report *report);
