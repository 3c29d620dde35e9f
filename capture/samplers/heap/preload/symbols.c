#include "capture/samplers/heap/preload/symbols.h"

#include <link.h>
#include <sys/auxv.h>

#define HIDDEN_VERSION 0x8000
#ifdef __x86_64__
#define IS_REFERENCE(type)                                                                         \
	((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT || (type) == R_X86_64_64)
#else
#define IS_REFERENCE(type)                                                                         \
	((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT || (type) == R_AARCH64_ABS64)
#endif

struct tables {
	const Elf64_Sym *symbols;
	const char *names;
	const uint16_t *versions;
	const uint32_t *gnu_hash, *hash;
	const Elf64_Rela *relocations[2]; // of data, and of calls
	size_t relocation_sizes[2], nr_relative;
};

struct search {
	const char *name, *file;
	const char *own_path; // once this library has been passed
	struct definition found;
};

static const Elf64_Dyn *dynamic_section(const struct dl_phdr_info *object)
{
	for (unsigned i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
			return (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
	return NULL;
}

static struct tables read_tables(const Elf64_Dyn *entry, uintptr_t base)
{
	struct tables tables = { 0 };
	for (; entry && entry->d_tag; entry++) {
		// glibc relocates these in place, except in the vdso; musl never does.
		uintptr_t address = entry->d_un.d_ptr;
		const void *place = (const void *)(address < base ? address + base : address);
		if (entry->d_tag == DT_SYMTAB)
			tables.symbols = place;
		else if (entry->d_tag == DT_STRTAB)
			tables.names = place;
		else if (entry->d_tag == DT_VERSYM)
			tables.versions = place;
		else if (entry->d_tag == DT_GNU_HASH)
			tables.gnu_hash = place;
		else if (entry->d_tag == DT_HASH)
			tables.hash = place;
		else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
			tables.relocations[entry->d_tag == DT_JMPREL] = place;
		else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
			tables.relocation_sizes[entry->d_tag == DT_PLTRELSZ] = entry->d_un.d_val;
		else if (entry->d_tag == DT_RELACOUNT)
			tables.nr_relative = entry->d_un.d_val;
	}
	return tables;
}

static bool defines(const struct tables *tables, uint32_t index, const char *name)
{
	const Elf64_Sym *symbol = &tables->symbols[index];
	const char *rest = text_after(tables->names + symbol->st_name, name);
	return rest && !*rest && symbol->st_shndx != SHN_UNDEF &&
	       !(tables->versions && tables->versions[index] & HIDDEN_VERSION);
}

static uint32_t find_by_gnu_hash(const struct tables *tables, const char *name)
{
	uint32_t hash = 5381;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	const uint32_t *header = tables->gnu_hash, *buckets = header + 4 + 2 * (size_t)header[2];
	const uint32_t *chains = buckets + header[0] - header[1];
	uint32_t index = header[0] ? buckets[hash % header[0]] : 0;
	for (; index; index = chains[index] & 1 ? 0 : index + 1)
		if ((chains[index] | 1) == (hash | 1) && defines(tables, index, name))
			break;
	return index;
}

static uint32_t find_by_old_hash(const struct tables *tables, const char *name)
{
	uint32_t hash = 0;
	for (const char *at = name; *at; at++) {
		hash = hash * 16 + (uint8_t)*at;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0xfffffff;
	}
	const uint32_t *buckets = tables->hash + 2, *chains = buckets + tables->hash[0];
	uint32_t index = tables->hash[0] ? buckets[hash % tables->hash[0]] : 0;
	while (index && !defines(tables, index, name))
		index = chains[index];
	return index;
}

static struct loaded_image image_of(const struct dl_phdr_info *object)
{
	return (struct loaded_image){ object->dlpi_addr, object->dlpi_phdr, object->dlpi_phnum };
}

static int search_object(struct dl_phdr_info *object, size_t size, void *data)
{
	struct search *search = data;
	const Elf64_Dyn *dynamic = dynamic_section(object);
	if (dynamic == _DYNAMIC) {
		search->own_path = object->dlpi_name;
		return !search->name;
	}
	if (search->file && !text_find(object->dlpi_name, search->file))
		return 0;
	struct tables tables = read_tables(dynamic, object->dlpi_addr);
	if (!search->name || !tables.symbols || !tables.names)
		return 0;
	// All the symbols of libc_malloc_debug are hidden versions, which programs are bound to.
	if (text_find(object->dlpi_name, "libc_malloc_debug."))
		tables.versions = NULL;
	uint32_t index = tables.gnu_hash ? find_by_gnu_hash(&tables, search->name)
			 : tables.hash	 ? find_by_old_hash(&tables, search->name)
					 : 0;
	if (!index)
		return 0;
	void *address = (void *)(object->dlpi_addr + tables.symbols[index].st_value);
	if (!search->own_path) {
		search->found.earlier = search->found.earlier ?: address;
		return 0;
	}
	if (ELF64_ST_TYPE(tables.symbols[index].st_info) == STT_GNU_IFUNC)
		address = ((void *(*)(uint64_t, void *))address)(getauxval(AT_HWCAP), NULL);
	else
		search->found.value = &tables.symbols[index].st_value;
	search->found.image = image_of(object);
	search->found.address = address;
	search->found.file = object->dlpi_name;
	return 1;
}

struct definition symbols_find_in(const char *file, const char *name)
{
	struct search search = { name, file };
	dl_iterate_phdr(search_object, &search);
	return search.found;
}

bool symbols_redefine(const struct definition *found, void *address)
{
	return found->value && image_write(&found->image, (uintptr_t)found->value,
					   (uintptr_t)address - found->image.base);
}

struct rebinding {
	const struct diversion *diversions;
	size_t count;
	bool has_failed;
};

static void rebind(struct rebinding *rebinding, struct loaded_image image,
		   const Elf64_Rela *relocation)
{
	uint32_t type = ELF64_R_TYPE(relocation->r_info);
	uintptr_t place = image.base + relocation->r_offset;
	if (!IS_REFERENCE(type) || place % sizeof(place))
		return;
	for (size_t i = 0; i < rebinding->count; i++)
		if (*(void **)place == rebinding->diversions[i].from)
			rebinding->has_failed |=
				!image_write(&image, place, (uintptr_t)rebinding->diversions[i].to);
}

static int rebind_object(struct dl_phdr_info *object, size_t size, void *rebinding)
{
	struct tables tables = read_tables(dynamic_section(object), object->dlpi_addr);
	for (unsigned table = 0; table < 2; table++)
		for (size_t i = table ? 0 : tables.nr_relative;
		     i < tables.relocation_sizes[table] / sizeof(Elf64_Rela); i++)
			rebind(rebinding, image_of(object), &tables.relocations[table][i]);
	return 0;
}

bool symbols_rebind(const struct diversion *diversions, size_t count)
{
	struct rebinding rebinding = { diversions, count };
	dl_iterate_phdr(rebind_object, &rebinding);
	return !rebinding.has_failed;
}

const char *symbols_own_path(void)
{
	struct search search = { 0 };
	dl_iterate_phdr(search_object, &search);
	return search.own_path ?: "";
}
