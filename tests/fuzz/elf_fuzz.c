// The readers of an ELF file's identity and of its split DWARF.
#include "archive/elf/identity.h"
#include "archive/elf/split_dwarf.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	g_autoptr(ElfIdentity) identity = elf_identity_read(fd, NULL);
	if (identity) {
		g_array_unref(split_dwarf_skeletons(fd));
		g_array_unref(split_dwarf_ids(fd));
	}
	return 0;
}
