#include "archive/elf/needs.h"

#include "archive/elf/section.h"
#include "base/text.h"

#define MAX_ENTRIES 4096

static void read_entries(struct needs *needs, struct section *entries, struct section *strings,
			 unsigned word_size)
{
	for (uint64_t i = 0; i < MAX_ENTRIES; i++) {
		struct cursor in = section_view(entries, i * 2 * word_size);
		uint64_t tag = cursor_word(&in, word_size), value = cursor_word(&in, word_size);
		if (tag == DT_NULL || cursor_failed(&in))
			return;
		if (tag != DT_NEEDED && tag != DT_SONAME)
			continue;
		struct cursor text = section_view(strings, value);
		const char *name = cursor_string(&text);
		if (name && tag == DT_NEEDED)
			g_ptr_array_add(needs->libraries, g_strdup(text_base_name(name)));
		else if (name && !needs->soname)
			needs->soname = g_strdup(name);
	}
}

struct needs *needs_read(int fd)
{
	struct needs *needs = g_new(struct needs, 1);
	*needs = (struct needs){ .libraries = g_ptr_array_new_with_free_func(g_free) };
	g_autoptr(Elf) elf = fd < 0 ? NULL : elf_open(fd);
	if (!elf)
		return needs;
	g_autoptr(Section) entries = section_open(elf, fd, elf_section_find(elf, ".dynamic", NULL));
	g_autoptr(Section) strings = section_open(elf, fd, elf_section_find(elf, ".dynstr", NULL));
	read_entries(needs, entries, strings, gelf_getclass(elf) == ELFCLASS64 ? 8 : 4);
	return needs;
}

void needs_free(struct needs *needs)
{
	if (!needs)
		return;
	g_free(needs->soname);
	g_ptr_array_unref(needs->libraries);
	g_free(needs);
}
