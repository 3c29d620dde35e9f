// The tables of `opar report`.
#pragma once

#include "analyze/views/call_graph.h"
#include "analyze/views/call_tree.h"
#include "analyze/views/ranking.h"
#include "formats/out/encoders/text_table.h"

struct text_report {
	const struct analysis *analysis;
	struct text_style style;
	FILE *out;
	bool amounts_are_totals; // in a ranking, where they are otherwise of self
};

/** The heading of a column of event_amount(). */
const char *text_amount_title(const struct analysis *analysis, const struct event *event);

void text_write_ranking(const struct text_report *report, const struct ranking *ranking);

/** @shape is what @tree was built with. */
void text_write_tree(const struct text_report *report, const struct call_tree *tree,
		     const struct call_tree_options *shape);

/** A block for each function that is @wanted, the greatest total first. */
void text_write_neighbourhoods(const struct text_report *report,
			       const struct neighbourhood_options *wanted);
