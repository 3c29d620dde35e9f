// Where threads' wall time went, and who made them wait.
#pragma once

#include "analyze/views/wait_links.h"
#include "formats/out/text/report.h"

/** The tables of `opar report --waits`. @times may be NULL. A @limit of 0 is none. */
void text_write_waits(const struct text_report *report, const struct thread_times *times,
		      const struct wait_links *links, double threshold, uint32_t limit);

/** The lines of the findings that give the split of the busiest threads. */
void text_write_thread_findings(const struct text_report *report, const struct thread_times *times);

/** Likewise for the waits that other code ended. Returns whether there was one worth a line. */
bool text_write_link_findings(const struct text_report *report, const struct wait_links *links);
