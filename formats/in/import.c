#include "formats/in/import.h"

#include "archive/profile_copy.h"
#include "base/error.h"
#include "formats/in/importer.h"
#include "formats/in/unread.h"

const struct import_format *const *import_formats(void)
{
#define X(name) &import_##name,
	static const struct import_format *const formats[] = { IMPORT_FORMATS(X) NULL };
#undef X
	return formats;
}

static bool is_empty(const struct profile *profile)
{
	return profile->strings->len == 1 && !profile->samples.len && !profile->incomplete;
}

/** Past 2^63, the totals of every report would wrap around. */
static bool check_sums(const struct profile *profile, GError **error)
{
	g_autofree int64_t(*sums)[LIMIT_SERIES_VALUES] =
		g_malloc0_n(profile_len(profile, TABLE_SERIES), sizeof(*sums));
	struct sample_reader reader;
	sample_reader_init(&reader, &profile->samples);
	while (sample_reader_next(&reader)) {
		int64_t *sum = sums[reader.sample.series];
		for (uint32_t i = 0; i < reader.nr_values; i++)
			if (__builtin_add_overflow(sum[i], reader.sample.values[i], &sum[i]))
				return fail(error, ERROR_LIMIT,
					    "its amounts add up to more than the limit of 2^63");
	}
	return true;
}

bool import_as(struct profile *profile, const struct import_format *format,
	       const struct input *input, const struct import_options *options,
	       struct feedback *feedback, GError **error)
{
	static const struct import_options defaults;
	g_autoptr(Profile) own = profile_new();
	g_auto(Importer) importer = { own, feedback, input, options ?: &defaults };
	if (!importer_start(&importer, format, error) || !format->read(&importer, error) ||
	    !check_sums(own, error)) {
		g_prefix_error(error, "cannot read %s as %s: ", input->name, format->name);
		return false;
	}
	if (input->cut && !own->incomplete) {
		feedback_note(feedback, "%s is cut; what came before is used", input->name);
		own->incomplete = true;
	}
	if (is_empty(profile)) {
		struct profile empty = *profile;
		*profile = *own;
		*own = empty;
	} else {
		profile_copy(profile, own, NULL, NULL);
	}
	return true;
}

bool import_input(struct profile *profile, const struct input *input,
		  const struct import_options *options, struct container_summary *summary,
		  struct feedback *feedback, GError **error)
{
	if (container_recognize(input))
		return container_load(profile, input, summary, feedback, error);
	// Some of those would pass for a format with a weak signature, and be misread.
	if (!unread_refuse(input, error))
		return false;
	for (const struct import_format *const *format = import_formats(); *format; format++)
		if ((*format)->recognize(input))
			return import_as(profile, *format, input, options, feedback, error);
	if (input->is_folder)
		return fail(
			error, ERROR_INVALID,
			"%s is a folder, but not an unpacked opar archive or an OProfile session; "
			"name the archives in it",
			input->name);
	return fail(error, ERROR_INVALID,
		    "%s is not an opar archive, nor in a format that `opar import --help` lists%s",
		    input->name, input->cut ? "; it is cut, so copy it again" : "");
}

bool import_path(struct profile *profile, const char *path, const struct import_options *options,
		 struct feedback *feedback, GError **error)
{
	g_autoptr(Input) input = input_open(path, error);
	return input && import_input(profile, input, options, NULL, feedback, error);
}
