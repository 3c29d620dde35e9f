#include "archive/elf/symbol_table.h"

#include "archive/elf/section.h"

static Elf_Data *read_entries(Elf *elf)
{
	GElf_Phdr header;
	if (!elf_find_segment(elf, PT_DYNAMIC, &header))
		return NULL;
	return elf_getdata_rawchunk(elf, header.p_offset, header.p_filesz, ELF_T_DYN);
}

static uint64_t value_of(Elf_Data *entries, int64_t tag)
{
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

/** The bytes from where @tag points to the end of that segment. */
static struct cursor bytes_of(const struct elf_image *image, Elf_Data *entries, int64_t tag)
{
	uint64_t address = value_of(entries, tag);
	return address ? elf_image_bytes_at(image, address) : cursor_over(NULL, 0);
}

// Only the hash tables tell how many symbols there are. In GNU's, the last symbol ends the chain of
// the bucket that starts latest.
static uint64_t count_by_gnu_hash(struct cursor in, unsigned word_size)
{
	uint64_t nr_buckets = cursor_u32(&in), first = cursor_u32(&in), nr_words = cursor_u32(&in);
	cursor_bytes(&in, 4 + nr_words * word_size); // the Bloom filter
	uint64_t last = 0;
	for (struct cursor buckets = cursor_take(&in, 4 * nr_buckets); !cursor_at_end(&buckets);) {
		uint64_t start = cursor_u32(&buckets);
		last = MAX(last, start);
	}
	if (last < first)
		return first;
	cursor_bytes(&in, 4 * (last - first));
	while (!cursor_at_end(&in) && !(cursor_u32(&in) & 1))
		last++;
	return cursor_failed(&in) ? 0 : last + 1;
}

static uint64_t count_symbols(const struct elf_image *image, Elf_Data *entries)
{
	struct cursor in = bytes_of(image, entries, DT_GNU_HASH);
	if (!cursor_at_end(&in))
		return count_by_gnu_hash(in, image->identity->is_64_bit ? 8 : 4);
	in = bytes_of(image, entries, DT_HASH);
	cursor_u32(&in); // buckets
	return cursor_u32(&in);
}

static Elf_Data *read_rows(const struct elf_image *image, struct cursor in, Elf_Type type,
			   uint64_t count)
{
	uint64_t size = gelf_fsize(image->elf, type, count, EV_CURRENT);
	return size && size <= cursor_left(&in)
		       ? elf_getdata_rawchunk(image->elf, in.at - image->bytes, size, type)
		       : NULL;
}

struct symbol_table symbol_table_of_segments(const struct elf_image *image)
{
	Elf_Data *entries = read_entries(image->elf);
	uint64_t count = count_symbols(image, entries);
	return (struct symbol_table){
		read_rows(image, bytes_of(image, entries, DT_SYMTAB), ELF_T_SYM, count),
		read_rows(image, bytes_of(image, entries, DT_VERSYM), ELF_T_HALF, count),
		bytes_of(image, entries, DT_STRTAB),
		.dynamic = true,
	};
}

struct symbol_table symbol_table_of_section(const struct elf_image *image,
					    const struct elf_section *section)
{
	struct symbol_table found = { elf_getdata(section->scn, NULL),
				      .names = cursor_over(NULL, 0),
				      .dynamic = section->header.sh_type == SHT_DYNSYM };
	const struct elf_section *versions = elf_image_section(image, ".gnu.version");
	if (found.dynamic && versions)
		found.versions = elf_getdata(versions->scn, NULL);
	if (section->header.sh_link < image->nr_sections)
		found.names = elf_image_contents(image, &image->sections[section->header.sh_link]);
	return found;
}

struct symbol_table symbol_table_of_type(Elf *elf, unsigned type)
{
	GElf_Shdr header;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));) {
		if (!gelf_getshdr(scn, &header) || header.sh_type != type)
			continue;
		Elf_Scn *strings = elf_getscn(elf, header.sh_link);
		bool is_plain =
			gelf_getshdr(strings, &header) && !(header.sh_flags & SHF_COMPRESSED);
		const Elf_Data *names = is_plain ? elf_rawdata(strings, NULL) : NULL;
		if (names && names->d_buf)
			return (struct symbol_table){ elf_getdata(scn, NULL),
						      .names = cursor_over(names->d_buf,
									   names->d_size) };
	}
	return (struct symbol_table){ 0 };
}

bool symbol_table_next(struct symbol_table *table)
{
	if (!gelf_getsym(table->rows, ++table->index, &table->row))
		return false;
	struct cursor names = table->names;
	cursor_bytes(&names, table->row.st_name);
	table->name = cursor_string(&names) ?: "";
	return true;
}
