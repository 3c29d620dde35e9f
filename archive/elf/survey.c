#include "archive/elf/survey.h"

#include <sys/stat.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/os/sandbox.h"
#include "base/varint.h"

static void put_text(GByteArray *out, const char *text)
{
	varint_append(out, text != NULL);
	if (text)
		g_byte_array_append(out, (const void *)text, strlen(text) + 1);
}

static char *take_text(struct cursor *in)
{
	return cursor_varint(in) ? g_strdup(cursor_string(in)) : NULL;
}

static void put_rows(GByteArray *out, GArray *rows)
{
	varint_append(out, rows->len);
	g_byte_array_append(out, (const void *)rows->data,
			    rows->len * g_array_get_element_size(rows));
}

static GArray *take_rows(struct cursor *in, size_t row_size)
{
	uint64_t count = cursor_varint32(in);
	const void *rows = cursor_bytes(in, count * row_size);
	return g_array_append_vals(g_array_new(false, false, row_size), rows, rows ? count : 0);
}

static void put_identity(GByteArray *out, const struct elf_identity *identity)
{
	const uint64_t numbers[] = { identity->machine,	  identity->type,
				     identity->is_64_bit, identity->big_endian,
				     identity->contents,  identity->debug_link_crc };
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		varint_append(out, numbers[i]);
	put_rows(out, identity->segments);
	put_text(out, identity->build_id);
	put_text(out, identity->debug_link);
	put_text(out, identity->supplement_id);
	put_text(out, identity->alt_link);
	put_text(out, identity->alt_id);
}

static struct elf_identity *take_identity(struct cursor *in)
{
	struct elf_identity *identity = g_new0(struct elf_identity, 1);
	identity->machine = cursor_varint(in);
	identity->type = cursor_varint(in);
	identity->is_64_bit = cursor_varint(in);
	identity->big_endian = cursor_varint(in);
	identity->contents = cursor_varint(in);
	identity->debug_link_crc = cursor_varint(in);
	identity->segments = take_rows(in, sizeof(struct load_segment));
	identity->build_id = take_text(in);
	identity->debug_link = take_text(in);
	identity->supplement_id = take_text(in);
	identity->alt_link = take_text(in);
	identity->alt_id = take_text(in);
	if (!identity->alt_link != !identity->alt_id)
		cursor_fail(in);
	return identity;
}

static void put_skeletons(GByteArray *out, const GArray *skeletons)
{
	for (unsigned i = 0; i < skeletons->len; i++) {
		const struct skeleton *skeleton = &g_array_index(skeletons, struct skeleton, i);
		varint_append(out, skeleton->id);
		put_text(out, skeleton->name);
		put_text(out, skeleton->folder);
	}
}

static GArray *take_skeletons(struct cursor *in)
{
	GArray *skeletons = skeleton_array_new();
	while (!cursor_at_end(in)) {
		struct skeleton skeleton = { cursor_varint(in) };
		skeleton.name = take_text(in);
		skeleton.folder = take_text(in);
		g_array_append_val(skeletons, skeleton);
		if (!skeleton.name || !skeleton.folder)
			cursor_fail(in);
	}
	return skeletons;
}

/** Nothing here is freed, since the sandbox ends with its reply. */
static bool survey_file(void *fd, GByteArray *reply, GError **error)
{
	// libelf may write to its image.
	GMappedFile *mapped = g_mapped_file_new_from_fd(*(int *)fd, true, NULL);
	if (!mapped)
		return fail_errno(error, "cannot read it");
	size_t size = g_mapped_file_get_length(mapped);
	Elf *elf = elf_memory(g_mapped_file_get_contents(mapped), size);
	const struct elf_identity *identity = elf_identity_of(elf, size, error);
	if (!identity)
		return false;
	put_identity(reply, identity);
	put_rows(reply, split_dwarf_ids_of(elf, -1));
	put_skeletons(reply, split_dwarf_skeletons_of(elf, -1));
	return true;
}

struct elf_survey *elf_survey_decode(GBytes *reply, GError **error)
{
	struct cursor in = cursor_of_bytes(reply);
	g_autoptr(ElfSurvey) survey = g_new(struct elf_survey, 1);
	survey->identity = take_identity(&in);
	survey->dwo_ids = take_rows(&in, sizeof(uint64_t));
	survey->skeletons = take_skeletons(&in);
	if (!cursor_failed(&in))
		return g_steal_pointer(&survey);
	return fail_null(error, ERROR_INVALID, "the sandbox's result is malformed");
}

struct elf_survey *elf_survey_read(int fd, struct feedback *feedback, GError **error)
{
	struct stat status = { 0 };
	fstat(fd, &status);
	struct sandbox_job job = { survey_file, &fd,
				   .memory = SANDBOX_DEFAULT_MEMORY + status.st_size };
	g_autoptr(GBytes) reply = sandbox_run(&job, feedback, error);
	struct elf_survey *survey = reply ? elf_survey_decode(reply, error) : NULL;
	if (survey)
		survey->identity->size = status.st_size;
	return survey;
}

void elf_survey_free(struct elf_survey *survey)
{
	if (!survey)
		return;
	elf_identity_free(survey->identity);
	g_array_unref(survey->skeletons);
	g_array_unref(survey->dwo_ids);
	g_free(survey);
}
