#include "archive/elf/eh_frame.h"

#include <dwarf.h>
#include <string.h>

uint64_t eh_read_signed(struct cursor *in)
{
	size_t start = cursor_offset(in);
	uint64_t value = cursor_varint(in), bits = 7 * (cursor_offset(in) - start);
	return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

uint64_t eh_read_number(struct cursor *in, uint8_t encoding, unsigned word_size)
{
	switch (encoding & 15) {
	case DW_EH_PE_absptr:
		return cursor_word(in, word_size);
	case DW_EH_PE_udata4:
		return cursor_u32(in);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(in);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(in);
	default:
		cursor_fail(in);
		return 0;
	}
}

bool eh_read_common(struct cursor in, unsigned word_size, struct eh_common *common)
{
	in = cursor_take(&in, cursor_u32(&in));
	uint32_t id = cursor_u32(&in);
	uint8_t version = cursor_u8(&in);
	const char *letters = cursor_string(&in) ?: "";
	*common = (struct eh_common){ cursor_varint(&in), .has_augmentation = *letters == 'z' };
	common->data_factor = eh_read_signed(&in);
	common->return_register = version == 1 ? cursor_u8(&in) : cursor_varint(&in);
	struct cursor data = cursor_take(&in, common->has_augmentation ? cursor_varint(&in) : 0);
	for (letters += common->has_augmentation; *letters; letters++) {
		if (!common->has_augmentation)
			return false;
		bool has_data = strchr("RPL", *letters);
		uint8_t encoding = has_data ? cursor_u8(&data) : 0;
		common->is_special |= !has_data;
		if (*letters == 'R')
			common->address_encoding = encoding;
		else if (*letters == 'P')
			eh_read_number(&data, encoding, word_size);
	}
	common->program = in;
	return !id && !cursor_failed(&in) && !cursor_failed(&data);
}
