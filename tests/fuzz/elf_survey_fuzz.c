// What a sandbox that has been taken over might say of a stored file, and what is made of that.
#include "archive/elf/survey.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) reply = g_bytes_new(data, size);
	g_autoptr(ElfSurvey) survey = elf_survey_decode(reply, NULL);
	if (!survey)
		return 0;
	const struct elf_identity *identity = survey->identity;
	g_assert_true(!identity->alt_link == !identity->alt_id);
	g_free(build_id_path("", identity->build_id, ""));
	build_id_equal(identity->alt_id, identity->supplement_id);
	for (unsigned i = 0; i < survey->skeletons->len; i++)
		g_free(skeleton_path(&g_array_index(survey->skeletons, struct skeleton, i)));
	return 0;
}
