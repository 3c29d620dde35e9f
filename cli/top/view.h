// What is to be shown, and its text. That comes from the analysis and the writers of reports.
#pragma once

#include "base/dates.h"
#include "cli/top/top.h"

enum top_page {
	PAGE_FUNCTIONS,
	PAGE_THREADS,
	PAGE_CALLERS,
	PAGE_ANNOTATION,
	NR_ANALYSED_PAGES,
	PAGE_OUTPUT = NR_ANALYSED_PAGES,
	PAGE_HELP,
};

struct top_view {
	enum top_page page;
	struct date_range dates;
	char *function;	      // of the callers or the annotation: one of a sheet's keys
	char *thread, *event; // the only ones to count, or NULL
	bool own, by_total, assembly;
	unsigned width, nr_rows; // 0 for any
};

/** Lines of clean text. A zeroed sheet is no sheet. */
struct sheet {
	char **head; // stays in place while the body scrolls
	char **body;
	char **keys;	   // what the body's lines stand for, if they are rows; else empty
	char **events;	   // the names of those that were counted
	int64_t end;	   // the date up to which there were samples; 0 if there is only an excuse
	bool awaits_files; // the recorder has yet to store some of those that have samples
};

/** Reads @store, and writes a sheet to @out. It forks sandboxes and starts threads. */
void view_render(const struct top_view *view, const struct top_options *options, const char *store,
		 int out);

/** Takes what that wrote, in place of what @sheet holds. False if it was cut short. */
bool sheet_decode(struct sheet *sheet, GBytes *bytes);
void sheet_clear(struct sheet *sheet);
