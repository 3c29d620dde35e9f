// The reader of formats/in that FUZZ_FORMAT names.
#include "formats/in/import.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/fuzz.h"

static const struct import_format *chosen_format(void)
{
#define X(name)                                                                                    \
	if (g_strcmp0(g_getenv("FUZZ_FORMAT"), #name) == 0)                                        \
		return &import_##name;
	IMPORT_FORMATS(X)
#undef X
	g_error("FUZZ_FORMAT names no format");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct import_format *format = chosen_format();
	AUTO_CLOSE int fd = fuzz_file(data, size);
	g_autoptr(Input) input = input_open_fd(fd, "input", NULL);
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(GError) error = NULL;
	struct import_options options = { .no_local_files = true };
	if (!input || !format->recognize(input))
		return 0;
	if (import_as(profile, format, input, &options, NULL, &error))
		exercise_profile(profile);
	else
		g_assert(error);
	return 0;
}
