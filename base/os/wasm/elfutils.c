// What stands in for libdwfl and libebl, the parts of elfutils that are left out.
#include <elfutils/libdwfl.h>
#include <stdint.h>

// library_describe_build() covers the version.
const char *dwfl_version(Dwfl *dwfl)
{
	return "WebAssembly";
}

// libdw asks a machine's backend for one thing: the unwinding rules that hold where a file has
// none.
typedef int default_rules_fn(void *backend, Dwarf_CIE *rules);
default_rules_fn x86_64_abi_cfi, i386_abi_cfi, aarch64_abi_cfi, ebl_abi_cfi;
void *ebl_openbackend(Elf *elf);
void ebl_closebackend(void *backend);

void *ebl_openbackend(Elf *elf)
{
	GElf_Ehdr header;
	switch (gelf_getehdr(elf, &header) ? header.e_machine : EM_NONE) {
	case EM_X86_64:
		return (void *)x86_64_abi_cfi;
	case EM_386:
		return (void *)i386_abi_cfi;
	case EM_AARCH64:
		return (void *)aarch64_abi_cfi;
	default:
		return NULL;
	}
}

int ebl_abi_cfi(void *backend, Dwarf_CIE *rules)
{
	return ((default_rules_fn *)backend)(backend, rules);
}

void ebl_closebackend(void *backend)
{
}
