#include "capture/runtimes/hotspot/spelling.h"

#include "base/text.h"

#define LAMBDA "$$Lambda"
#define SURROGATE_SIZE ((size_t)3)
#define MAX_NUMBER_SIZE 5
#define FIRST_HIGH_BYTE 192

/** The ten bits of the surrogate at @bytes, if its second byte begins as @kind; or -1. */
static int surrogate_bits(const uint8_t *bytes, uint8_t kind)
{
	return bytes[0] == 0xed && (bytes[1] & 0xf0) == kind
		       ? (bytes[1] & 0xf) << 6 | (bytes[2] & 0x3f)
		       : -1;
}

char *hotspot_spell_text(const uint8_t *bytes, size_t size)
{
	g_autoptr(GString) text = g_string_sized_new(size);
	for (size_t at = 0; at < size;) {
		int high = size - at >= 2 * SURROGATE_SIZE ? surrogate_bits(bytes + at, 0xa0) : -1;
		int low = high >= 0 ? surrogate_bits(bytes + at + SURROGATE_SIZE, 0xb0) : -1;
		if (low >= 0) {
			g_string_append_unichar(text, 0x10000 + (high << 10 | low));
			at += 2 * SURROGATE_SIZE;
		} else {
			g_string_append_c(text, (char)bytes[at++]);
		}
	}
	return size && g_utf8_validate_len(text->str, text->len, NULL)
		       ? g_string_free(g_steal_pointer(&text), false)
		       : NULL;
}

void hotspot_settle_class_name(char *name)
{
	char *address = g_strrstr(name, "+0x");
	if (address && address > name && text_is_hex(address + 3))
		*address = '\0';
	char *number = g_strrstr(name, LAMBDA "$");
	number = number ? number + strlen(LAMBDA) : NULL;
	if (number && !number[1 + strspn(number + 1, "0123456789")])
		*number = '\0';
}

uint32_t hotspot_read_number(struct cursor *in, unsigned version)
{
	uint32_t sum = 0, excluded = version >= 20;
	for (unsigned i = 0; i < MAX_NUMBER_SIZE; i++) {
		uint32_t byte = cursor_u8(in);
		if (byte < excluded)
			cursor_fail(in);
		sum += (byte - excluded) << 6 * i;
		if (byte < FIRST_HIGH_BYTE)
			break;
	}
	return cursor_failed(in) ? 0 : sum;
}
