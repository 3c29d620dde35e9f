#include "capture/samplers/heap/preload/fitness.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/samplers/heap/functions.h"
#include "capture/samplers/heap/preload/system.h"

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

// As in the kernel.
#define MOST_INTERPRETERS 5
#define FIRST_LINE_SIZE 256

#define MOST_DYNAMIC_ENTRIES 1024

bool names_sanitizer(const char *libraries)
{
#define X(name) text_find(libraries, name) ||
	return HEAP_SANITIZERS(X) false;
#undef X
}

static long read_at(long fd, void *bytes, size_t size, uint64_t offset)
{
	return SYSTEM_CALL(pread64, fd, (uintptr_t)bytes, size, offset);
}

/** The first of @type, which must hold @address unless that is 0. */
static bool find_segment(long fd, const Elf64_Ehdr *file, uint32_t type, uint64_t address,
			 Elf64_Phdr *segment)
{
	for (unsigned i = 0; i < file->e_phnum; i++) {
		if (read_at(fd, segment, sizeof(*segment), file->e_phoff + i * sizeof(*segment)) !=
		    sizeof(*segment))
			return false;
		if (segment->p_type == type &&
		    (!address || address - segment->p_vaddr < segment->p_filesz))
			return true;
	}
	return false;
}

/** The value of the first entry with @tag from *@next on, or 0. */
static uint64_t find_entry(long fd, const Elf64_Phdr *dynamic, int64_t tag, unsigned *next)
{
	Elf64_Dyn entry = { 0 };
	while (*next < MOST_DYNAMIC_ENTRIES &&
	       read_at(fd, &entry, sizeof(entry), dynamic->p_offset + (*next)++ * sizeof(entry)) ==
		       sizeof(entry) &&
	       entry.d_tag)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

static bool elf_is_fit(long fd, const Elf64_Ehdr *file)
{
	Elf64_Phdr dynamic = { 0 }, segment = { 0 };
	if (file->e_ident[EI_CLASS] != ELFCLASS64 || file->e_machine != OWN_MACHINE ||
	    !find_segment(fd, file, PT_INTERP, 0, &segment) ||
	    !find_segment(fd, file, PT_DYNAMIC, 0, &dynamic))
		return false;
	uint64_t names = find_entry(fd, &dynamic, DT_STRTAB, &(unsigned){ 0 });
	if (!find_segment(fd, file, PT_LOAD, names, &segment))
		return false;
	names += segment.p_offset - segment.p_vaddr;
	unsigned next = 0;
	for (uint64_t place; (place = find_entry(fd, &dynamic, DT_NEEDED, &next));) {
		char name[64];
		long size = read_at(fd, name, sizeof(name) - 1, names + place);
		name[size < 0 ? 0 : size] = '\0';
		if (names_sanitizer(name))
			return false;
	}
	return true;
}

/** Nothing else is opened, since opening a device or a pipe has effects. */
static bool is_program(const char *path)
{
	struct stat status;
	status.st_mode = 0;
	SYSTEM_CALL(newfstatat, AT_FDCWD, (uintptr_t)path, (uintptr_t)&status);
	return S_ISREG(status.st_mode) && !SYSTEM_CALL(faccessat, AT_FDCWD, (uintptr_t)path, X_OK);
}

static bool path_is_fit(const char *path, unsigned depth);

static bool contents_are_fit(long fd, unsigned depth)
{
	union {
		Elf64_Ehdr elf;
		char line[FIRST_LINE_SIZE + 1];
	} head;
	long size = read_at(fd, &head, FIRST_LINE_SIZE, 0);
	head.line[size < 0 ? 0 : size] = '\0';
	if (text_after(head.line, ELFMAG))
		return size >= (long)sizeof(head.elf) && elf_is_fit(fd, &head.elf);
	if (!text_after(head.line, "#!"))
		return false;
	char *start = head.line + 2;
	while (*start == ' ' || *start == '\t')
		start++;
	char *end = start;
	while (*end && *end != ' ' && *end != '\t' && *end != '\n')
		end++;
	*end = '\0';
	return depth < MOST_INTERPRETERS && path_is_fit(start, depth + 1);
}

static bool path_is_fit(const char *path, unsigned depth)
{
	long fd = is_program(path) ? SYSTEM_CALL(openat, AT_FDCWD, (uintptr_t)path,
						 O_RDONLY | O_CLOEXEC | O_NONBLOCK)
				   : -1;
	if (fd < 0)
		return false;
	bool is_fit = contents_are_fit(fd, depth);
	SYSTEM_CALL(close, fd);
	return is_fit;
}

bool file_is_fit(const char *path)
{
	return path_is_fit(path, 0);
}

bool descriptor_is_fit(long fd)
{
	return contents_are_fit(fd, 0);
}

bool command_is_fit(const char *name, const char *folders)
{
	if (!name || text_find(name, "/"))
		return file_is_fit(name);
	size_t name_length = text_length(name);
	if (name_length > NAME_MAX)
		return false;
	char path[PATH_MAX + NAME_MAX + 2];
	for (const char *at = folders ?: "/bin:/usr/bin";; at++) {
		char *end = path;
		for (; *at && *at != ':'; at++)
			if (end < path + PATH_MAX)
				*end++ = *at;
		text_append(text_append(end, end > path ? "/" : ""), name);
		if (is_program(path))
			return file_is_fit(path);
		if (!*at)
			return false;
	}
}
