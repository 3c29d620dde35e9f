// Rows for spreadsheets and databases, as CSV with a header.
#include "formats/out/encoders/csv_field.h"
#include "formats/out/encoders/scalars.h"
#include "formats/out/tables/records.h"

static void write_record(FILE *out, const struct field fields[NR_RECORD_FIELDS])
{
	for (int i = 0; i < NR_RECORD_FIELDS; i++) {
		if (fields[i].kind == FIELD_NUMBER)
			write_integer(out, fields[i].number);
		else if (fields[i].kind != FIELD_NULL)
			csv_write_text(out, fields[i].text);
		fputc_unlocked(i + 1 < NR_RECORD_FIELDS ? ',' : '\n', out);
	}
}

static bool write_csv(const struct analysis *analysis, const struct export_options *options,
		      FILE *out, GError **error)
{
	for (int i = 0; i < NR_RECORD_FIELDS; i++)
		fprintf(out, "%s%c", record_field_names[i], i + 1 < NR_RECORD_FIELDS ? ',' : '\n');
	return records_write(analysis, options, write_record, out, error);
}

const struct export_format export_csv = {
	.name = "csv",
	.summary = "rows by time, host, process and stack, for databases",
	.flags = EXPORT_NO_ARCS,
	.heeds = EXPORT_BUCKET,
	.write = write_csv,
};
