#include "archive/elf/dynamic_table.h"

static Elf_Data *read_entries(Elf *elf)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_DYNAMIC)
			return elf_getdata_rawchunk(elf, header.p_offset, header.p_filesz,
						    ELF_T_DYN);
	return NULL;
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
	struct cursor file = cursor_over(image->bytes, image->size);
	file.big_endian = image->identity->big_endian;
	const GArray *segments = image->identity->segments;
	for (size_t i = 0; address && i < segments->len; i++) {
		const struct load_segment *row = &g_array_index(segments, struct load_segment, i);
		uint64_t skipped = address - row->address;
		if (skipped < row->size)
			return cursor_slice(&file, row->offset + skipped, row->size - skipped);
	}
	return cursor_over(NULL, 0);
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

struct symbol_rows dynamic_table_find(const struct elf_image *image)
{
	Elf_Data *entries = read_entries(image->elf);
	uint64_t count = count_symbols(image, entries);
	return (struct symbol_rows){
		read_rows(image, bytes_of(image, entries, DT_SYMTAB), ELF_T_SYM, count),
		read_rows(image, bytes_of(image, entries, DT_VERSYM), ELF_T_HALF, count),
		bytes_of(image, entries, DT_STRTAB),
		.dynamic = true,
	};
}
