// Rows for databases, as one JSON object a line: schemas/row.schema.json.
#include "formats/out/encoders/scalars.h"
#include "formats/out/tables/records.h"

static void write_record(FILE *out, const struct field fields[NR_RECORD_FIELDS])
{
	for (int i = 0; i < NR_RECORD_FIELDS; i++) {
		putc_unlocked(i ? ',' : '{', out);
		putc_unlocked('"', out);
		fputs_unlocked(record_field_names[i], out);
		putc_unlocked('"', out);
		putc_unlocked(':', out);
		if (fields[i].kind == FIELD_NUMBER)
			write_integer(out, fields[i].number);
		else if (fields[i].kind == FIELD_TEXT)
			write_quoted(out, fields[i].text);
		else
			fputs_unlocked(fields[i].kind == FIELD_JSON ? fields[i].text : "null", out);
	}
	fputs_unlocked("}\n", out);
}

static bool write_ndjson(const struct analysis *analysis, const struct export_options *options,
			 FILE *out, GError **error)
{
	return records_write(analysis, options, write_record, out, error);
}

const struct export_format export_ndjson = {
	.name = "ndjson",
	.summary = "the same rows, as one JSON object a line",
	.flags = EXPORT_NO_ARCS,
	.heeds = EXPORT_BUCKET,
	.write = write_ndjson,
};
