#include "formats/in/import.h"

#include "archive/container/builds.h"
#include "archive/model/sum_limit.h"
#include "archive/store/reader.h"
#include "base/error.h"
#include "formats/in/common/importer.h"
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

bool import_as(struct profile *profile, const struct import_format *format,
	       const struct input *input, const struct import_options *options,
	       struct feedback *feedback, GError **error)
{
	static const struct import_options defaults;
	g_autoptr(Profile) own = profile_new();
	g_auto(Importer) importer = { own, feedback, input, options ?: &defaults };
	if (!importer_start(&importer, format, error) || !format->read(&importer, error)) {
		g_prefix_error(error, "cannot read %s as %s: ", input->name, format->name);
		return false;
	}
	if (input->cut && !own->incomplete) {
		feedback_note(feedback, "%s is cut; what came before is used", input->name);
		own->incomplete = true;
	}
	importer_note_missing_binaries(&importer);
	if (is_empty(profile)) {
		struct profile empty = *profile;
		*profile = *own;
		*own = empty;
	} else {
		profile_add_builds(profile, own, feedback);
	}
	return true;
}

static bool read_input(struct profile *profile, const struct input *input,
		       const struct import_options *options, struct container_summary *summary,
		       struct feedback *feedback, GError **error)
{
	if (store_recognize(input))
		return store_load(profile, input,
				  options ? options->window : (struct date_range){ 0 }, summary,
				  feedback, error);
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
			"%s is a folder, but not an unpacked opar archive or an OProfile session, "
			"nor a store; name the archives in it",
			input->name);
	// It may hold archives, or be one whose whole head is damaged.
	g_autoptr(GError) fault = NULL;
	if (container_load(profile, input, summary, feedback, &fault))
		return true;
	if (fault->code != ERROR_NOT_FOUND)
		return fail(error, fault->code, "%s", fault->message);
	return fail(error, ERROR_INVALID,
		    "%s is not an opar archive, nor in a format that `opar import --help` lists%s",
		    input->name, input->cut ? "; it is cut, so copy it again" : "");
}

bool import_input(struct profile *profile, const struct input *input,
		  const struct import_options *options, struct container_summary *summary,
		  struct feedback *feedback, GError **error)
{
	struct profile_mark before = profile_mark(profile);
	if (!read_input(profile, input, options, summary, feedback, error))
		return false;
	if (profile_limit_sums(profile, &before, error))
		return true;
	g_prefix_error(error, "cannot use %s: ", input->name);
	return false;
}
