// The readers of an ELF file's identity and of its split DWARF, and of one inside another file.
#include "archive/elf/embedded.h"
#include "archive/elf/identity.h"
#include "archive/elf/split_dwarf.h"
#include "tests/fuzz/fuzz.h"

#define PAGE 4096

/** Puts the input after a page of something else, and has each of its first two pages mapped. */
static void read_embedded(const uint8_t *data, size_t size)
{
	static const uint8_t holder[PAGE];
	AUTO_CLOSE int fd = fuzz_file(holder, PAGE);
	g_assert_true(fd_write_all(fd, data, size));
	for (uint64_t offset = PAGE, start; offset / PAGE <= 2; offset += PAGE) {
		AUTO_CLOSE int copy = elf_copy_embedded(fd, offset, &start);
		g_assert_true(copy < 0 || (start >= PAGE && start <= offset));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	g_autoptr(ElfIdentity) identity = elf_identity_read(fd, NULL);
	if (identity) {
		g_array_unref(split_dwarf_skeletons(fd));
		g_array_unref(split_dwarf_ids(fd));
	}
	read_embedded(data, size);
	return 0;
}
