// The stages of op_report_build().
#pragma once

#include "analyze/oprofile/report.h"

/** Finds the symbol of each frame, on first use. */
struct op_symbols {
	struct op_report *report;
	struct table keys; // a key's id is one more than its index in report->all_symbols
	uint32_t *by_frame;
	bool *unverified; // by object: nothing ties its binary to the samples
	GHashTable *demangled;
};

/** Returns a table from the string id of each sampled symbol's mangled name to its shown name. */
GHashTable *op_demangle_all(struct op_report *report);

void op_symbols_init(struct op_symbols *symbols, struct op_report *report);
void op_symbols_clear(struct op_symbols *symbols);

/** Returns an index in report->all_symbols. */
uint32_t op_symbols_find(struct op_symbols *symbols, uint32_t frame);

/** Whether the options' lists of symbols admit this one. */
bool op_symbol_is_wanted(const struct op_symbol *symbol, const struct op_options *options);

/** Moves each symbol's file and line to those of its first instruction. */
void op_symbols_locate_entries(struct op_report *report);

/** Returns a copy of @text that lasts as long as the report. Equal texts have one address. */
const char *op_report_keep(struct op_report *report, const char *text);

/** Adds up the samples and arcs. Setups and classes are left in order of appearance. */
void op_report_gather(struct op_report *report);

/** Sorts a row's details by offset, frame and class, and joins the equal ones. */
void op_details_compact(GArray *details);

/** Puts everything in order, and fills in the sums, the lists and the arcs. */
void op_report_arrange(struct op_report *report);
