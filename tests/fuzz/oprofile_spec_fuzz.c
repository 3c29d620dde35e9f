// Profile specifications, one word a line; and each word as the path of a sample file.
#include "analyze/oprofile/spec.h"
#include "formats/in/oprofile/sample_path.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	g_auto(GStrv) words = g_strsplit(text, "\n", 0);
	struct op_spec specs[2] = { 0 };
	g_autoptr(GError) error = NULL;
	unsigned nr_specs = op_spec_parse(specs, words, &error);
	g_assert(!nr_specs == !!error);
	for (unsigned i = 0; i < nr_specs; i++) {
		op_spec_takes_image(&specs[i], "/bin/app", "/lib/libc.so");
		op_spec_takes_event(&specs[i], "CYCLES", 1000, 0);
	}
	op_spec_clear(&specs[0]);
	op_spec_clear(&specs[1]);

	for (char **word = words; *word; word++) {
		g_autoptr(SamplePath) path = sample_path_parse(*word);
		g_assert(!path || (path->app.name && path->image.name && *path->event));
	}
	return 0;
}
