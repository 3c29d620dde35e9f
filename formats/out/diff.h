// The layouts of `opar diff`.
#pragma once

#include "analyze/views/diff/diff.h"
#include "formats/out/encoders/text_table.h"

/** Shows at most @limit rows of each event, unless that is 0. */
void diff_write_text(const struct diff *diff, uint32_t limit, struct text_style style, FILE *out);

/** For a pull request: @failures (of char *), and at most @limit of the rows that changed. */
void diff_write_markdown(const struct diff *diff, const GPtrArray *failures, uint32_t limit,
			 FILE *out);

/** As schemas/diff.schema.json says. */
void diff_write_json(const struct diff *diff, FILE *out);

/** As schemas/diff.xsd says. */
bool diff_write_xml(const struct diff *diff, FILE *out, GError **error);
