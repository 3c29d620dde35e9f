// The XML of `opreport -X`, schema 3.1. It is always valid against schemas/report.xsd.
#pragma once

#include <stdio.h>

#include "analyze/views/apps/report.h"

struct report_xml_options {
	const char *title;
	const char *const (*echo)[2]; // names and values (or NULL) for `options`; ends in { NULL }
	bool lines;		      // give files and lines
	bool bytes;		      // give the code of each symbol that has details
	const GPtrArray *notes;	      // clean texts to put in comments, or NULL
};

/** The report must have been built with threads_own. */
bool report_xml_write(const struct app_report *report, const struct report_xml_options *options,
		      FILE *out, GError **error);
