#include "archive/symbols/tables/plt.h"

#include "archive/elf/relocations.h"
#include "base/sorted.h"

struct decoder {
	struct cursor in; // at a possible stub
	uint64_t address; // of in.start
	uint64_t got;	  // what %ebx holds in 32-bit x86 code
	bool is_64_bit;
};

static uint64_t here(const struct decoder *decoder)
{
	return decoder->address + cursor_offset(&decoder->in);
}

static bool skip_if(struct cursor *in, const char *bytes)
{
	size_t size = strlen(bytes);
	return cursor_left(in) >= size && memcmp(in->at, bytes, size) == 0 &&
	       cursor_bytes(in, size);
}

// Each of these returns the slot that the stub at the cursor jumps through, or 0.

static uint64_t decode_x86(struct decoder *decoder)
{
	struct cursor *in = &decoder->in;
	skip_if(in, decoder->is_64_bit ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb"); // endbr
	if (skip_if(in, "\x41\xbb")) // mold's mov $index, %r11d
		cursor_u32(in);
	skip_if(in, "\xf2");	     // bnd
	if (skip_if(in, "\xff\xa3")) // jmp *offset(%ebx)
		return (uint32_t)(decoder->got + cursor_u32(in));
	if (!skip_if(in, "\xff\x25")) // jmp *address, or *offset(%rip)
		return 0;
	uint32_t operand = cursor_u32(in);
	return decoder->is_64_bit ? here(decoder) + (int32_t)operand : operand;
}

static uint64_t decode_arm64(struct decoder *decoder)
{
	struct cursor *in = &decoder->in;
	in->big_endian = false;
	skip_if(in, "\x5f\x24\x03\xd5"); // bti c
	uint64_t page = here(decoder) & ~(uint64_t)0xfff;
	uint32_t adrp = cursor_u32(in), ldr = cursor_u32(in);
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0; // not adrp x16, page; ldr x17, [x16, offset]
	uint32_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	return page + (int64_t)(int32_t)(pages << 11) * 2 + (ldr >> 10 & 0xfff) * 8;
}

static uint64_t decode_s390x(struct decoder *decoder)
{
	uint64_t start = here(decoder);
	if (!skip_if(&decoder->in, "\xc0\x10")) // larl %r1, slot
		return 0;
	return start + (int64_t)(int32_t)cursor_u32(&decoder->in) * 2;
}

static const struct stub_format {
	uint16_t machine;
	uint8_t alignment, max_size;
	uint64_t (*decode)(struct decoder *decoder);
} formats[] = {
	{ EM_X86_64, 8, 16, decode_x86 },
	{ EM_386, 8, 16, decode_x86 },
	{ EM_AARCH64, 4, 24, decode_arm64 },
	{ EM_S390, 32, 32, decode_s390x },
};

struct slot_list {
	GArray *slots;
	uint64_t start, end; // of the GOT
};

static void add_slot(const struct relocation *relocation, void *user)
{
	struct slot_list *list = user;
	struct got_slot slot = { relocation->offset, relocation->name, relocation->addend,
				 relocation->type };
	if (slot.address >= list->start && slot.address < list->end)
		g_array_append_val(list->slots, slot);
}

GArray *plt_read_slots(const struct elf_image *binary)
{
	struct slot_list list = { g_array_new(false, false, sizeof(struct got_slot)), UINT64_MAX,
				  0 };
	for (size_t i = 0; i < binary->nr_sections; i++) {
		const GElf_Shdr *header = &binary->sections[i].header;
		if (g_str_has_prefix(binary->sections[i].name, ".got")) {
			list.start = MIN(list.start, header->sh_addr);
			list.end = MAX(list.end, header->sh_addr + header->sh_size);
		}
	}
	for (size_t i = 0; i < binary->nr_sections; i++)
		if (binary->sections[i].header.sh_flags & SHF_ALLOC)
			relocations_visit(binary, &binary->sections[i], add_slot, &list);
	g_array_sort(list.slots, sorted_compare);
	return list.slots;
}

static void scan(const struct stub_format *format, struct decoder decoder, const GArray *slots,
		 GArray *stubs)
{
	const struct got_slot *sorted = (const void *)slots->data;
	while (!cursor_at_end(&decoder.in)) {
		struct decoder attempt = decoder;
		uint64_t start = here(&decoder), slot = format->decode(&attempt);
		size_t at = sorted_find(sorted, slots->len, slot), step = format->alignment;
		if (slot && at < slots->len && sorted[at].address == slot) {
			struct plt_stub *last =
				stubs->len ? &g_array_index(stubs, struct plt_stub, stubs->len - 1)
					   : NULL;
			if (last && last->address < start)
				last->size = MIN(last->size, start - last->address);
			struct plt_stub stub = { start,
						 MIN(format->max_size, cursor_left(&decoder.in)),
						 sorted[at].target, sorted[at].addend };
			g_array_append_val(stubs, stub);
			step *= (here(&attempt) - start + step - 1) / step;
		}
		cursor_bytes(&decoder.in, step);
	}
}

GArray *plt_find_stubs(const struct elf_image *binary)
{
	GArray *stubs = g_array_new(false, false, sizeof(struct plt_stub));
	const struct stub_format *format = formats;
	while (format->machine != binary->identity->machine)
		if (++format == formats + G_N_ELEMENTS(formats))
			return stubs;

	const struct elf_section *got =
		elf_image_section(binary, ".got.plt") ?: elf_image_section(binary, ".got");
	if (!got)
		return stubs;
	g_autoptr(GArray) slots = plt_read_slots(binary);
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const struct elf_section *section = elf_image_section(binary, names[i]);
		if (!section)
			continue;
		struct decoder decoder = { elf_image_raw(binary, section), section->header.sh_addr,
					   got->header.sh_addr, binary->identity->is_64_bit };
		scan(format, decoder, slots, stubs);
	}
	return stubs;
}
