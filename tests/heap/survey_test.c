// A probe changes the bytes at its place, so only code may get one. This program is the subject.
#include <fcntl.h>
#include <unistd.h>

#include "base/os/file.h"
#include "capture/samplers/heap/survey.h"

#define MARK "not code"

__asm__(".pushsection .text\n"
	".type je_malloc, %function\n"
	"je_malloc: nop\n"
	".popsection\n"
	".pushsection .data\n"
	".type je_calloc, %function\n"
	"je_calloc: .ascii \"" MARK "\"\n"
	".popsection");

static void test_data_is_no_entry(void)
{
	AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct heap_survey survey = heap_survey_file(fd, NULL);
	if (survey.is_elf && !survey.is_native) {
		g_test_skip("needs x86-64 or arm64");
		return;
	}
	g_assert_cmpuint(survey.nr_entries, >, 0);
	for (unsigned i = 0; i < survey.nr_entries; i++) {
		char bytes[sizeof(MARK)] = "";
		g_assert_cmpint(pread(fd, bytes, strlen(MARK), (off_t)survey.entries[i].offset), >,
				0);
		g_assert_cmpstr(bytes, !=, MARK);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/survey/data_is_no_entry", test_data_is_no_entry);
	return g_test_run();
}
