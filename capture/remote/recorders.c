#include "capture/remote/recorders.h"

#include <elf.h>

#include "base/error.h"

static const struct machine {
	const char *name, *target;
	uint16_t elf_machine;
} machines[] = {
	{ "x86_64", "`make static` on x86-64", EM_X86_64 },
	{ "aarch64", "`make static` on arm64, or `make static-arm64`,", EM_AARCH64 },
};

// From the program's folder: beside it, in a build tree, and where it is installed or unpacked.
static const char *const places[] = { ".", "static", "../libexec/opar" };

static GBytes *read_if_for(const char *path, const struct machine *machine)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
	if (!file || g_mapped_file_get_length(file) < sizeof(Elf64_Ehdr))
		return NULL;
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)g_mapped_file_get_contents(file);
	return !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
			       GUINT16_FROM_LE(header->e_machine) == machine->elf_machine
		       ? g_mapped_file_get_bytes(file)
		       : NULL;
}

static GBytes *search(const struct machine *machine, GError **error)
{
	g_autofree char *program = g_file_read_link("/proc/self/exe", error);
	if (!program)
		return NULL;
	g_autofree char *folder = g_path_get_dirname(program);
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(places); i++) {
		g_autofree char *path = g_build_filename(
			folder, places[i / 2], i % 2 ? machine->name : ".", "opar-record", NULL);
		GBytes *bytes = read_if_for(path, machine);
		if (bytes)
			return bytes;
	}
	return fail_null(error, ERROR_NOT_FOUND,
			 "there is no opar-record for %s to send; %s builds it, and it belongs in "
			 "%s/%s/ or where `make install` then puts it",
			 machine->name, machine->target, folder, machine->name);
}

GBytes *recorders_find(const char *machine, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++)
		if (g_str_equal(machine, machines[i].name))
			return search(&machines[i], error);
	return fail_null(
		error, ERROR_UNSUPPORTED,
		"the box's architecture is '%s', and opar-record is for x86_64 and aarch64",
		machine);
}
