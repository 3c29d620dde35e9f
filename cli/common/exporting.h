// What `opar export` and `opar view` share: the options of the page, and writing a format.
#pragma once

#include "cli/common/reading.h"
#include "formats/out/export.h"

/** Starts zeroed, but for a format that is settled beforehand. */
struct exporting {
	const struct export_format *format;
	struct reading reading, baseline;
	struct export_options options;
	enum measure measure;

	// Private.
	unsigned given; // enum export_option
	char *title;
};

/** Adds the options of the page and of reading to @argp, whose parser gets @exporting. */
void exporting_parse(struct exporting *exporting, const struct argp *argp, int argc, char **argv);

/** Warns if the format does not heed @option, which was given as --@name. */
void exporting_note_idle(const struct exporting *exporting, enum export_option option,
			 const char *name);

bool exporting_write(struct exporting *exporting, GError **error);

/** As reading_finish(). */
int exporting_finish(struct exporting *exporting, GError *error);
