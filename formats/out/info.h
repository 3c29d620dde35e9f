// What `opar info` prints: the facts of a recording, and the files that travel with it.
#pragma once

#include "analyze/analysis.h"
#include "archive/store/reader.h"
#include "formats/out/encoders/text_table.h"

void info_write_text(const struct analysis *analysis, const struct container_summary *summary,
		     struct text_style style, FILE *out);

/** @pieces is of struct store_piece. The JSON follows schemas/pieces.schema.json. */
void info_write_pieces_text(const GArray *pieces, struct text_style style, FILE *out);
void info_write_pieces_json(const GArray *pieces, FILE *out);

/** schemas/info.schema.json */
void info_write_json(const struct analysis *analysis, const struct container_summary *summary,
		     FILE *out);
