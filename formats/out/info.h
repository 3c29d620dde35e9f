// What `opar info` prints: the facts of a recording, and the files that travel with it.
#pragma once

#include "analyze/sums/analysis.h"
#include "archive/container/reader.h"
#include "formats/out/encoders/text_table.h"

void info_write_text(const struct analysis *analysis, const struct container_summary *summary,
		     struct text_style style, FILE *out);

/** schemas/info.schema.json */
void info_write_json(const struct analysis *analysis, const struct container_summary *summary,
		     FILE *out);
