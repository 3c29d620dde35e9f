// The layouts of `opar annotate`.
#pragma once

#include "analyze/views/annotate/annotate.h"
#include "formats/out/encoders/text_table.h"

enum annotation_view {
	VIEW_AUTOMATIC, // for each function its source, or both if that is missing
	VIEW_SOURCE,
	VIEW_ASSEMBLY,
	VIEW_INTERLEAVED,
};

/** @context is how many lines to show around those with a cost, or ANNOTATION_WHOLE. */
void annotation_write_text(const struct annotation *annotation, enum annotation_view view,
			   uint32_t context, struct text_style style, FILE *out);

/** As schemas/annotation.schema.json says. Instructions are never left out. */
void annotation_write_json(const struct annotation *annotation, uint32_t context, FILE *out);
