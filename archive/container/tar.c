#include "archive/container/tar.h"

#include <string.h>
#include <tar.h>

#include "base/os/file.h"

#define WINDOW_SIZE 16384

// The fields of a header, from POSIX's description of pax.
enum {
	SIZE_AT = 124,
	SIZE_LENGTH = 12,
	CHECKSUM_AT = 148,
	CHECKSUM_LENGTH = 8,
	TYPE_AT = 156,
	MAGIC_AT = 257,
	PREFIX_AT = 345,
};

// In octal, or in GNU's binary form, which has the top bit set.
static uint64_t decode_number(const uint8_t *field, size_t length)
{
	uint64_t number = 0;
	size_t i = 0;
	if (*field & 0x80) {
		while (++i < length)
			number = number << 8 | field[i];
		return MIN(number, INT64_MAX / 2);
	}
	while (i < length && field[i] == ' ')
		i++;
	for (; i < length && field[i] >= '0' && field[i] <= '7'; i++)
		number = number * 8 + field[i] - '0';
	return number;
}

bool tar_header_decode(const void *block, struct tar_header *header)
{
	const uint8_t *bytes = block;
	uint64_t sum = 0;
	for (size_t i = 0; i < TAR_BLOCK; i++)
		sum += i - CHECKSUM_AT < CHECKSUM_LENGTH ? ' ' : bytes[i];
	if (sum != decode_number(bytes + CHECKSUM_AT, CHECKSUM_LENGTH))
		return false;

	char type = (char)bytes[TYPE_AT];
	*header = (struct tar_header){ .kind = TAR_OTHER };
	if (type == REGTYPE || type == AREGTYPE || type == CONTTYPE)
		header->kind = TAR_FILE;
	else if (type == DIRTYPE || type == 'x' || type == 'g' || type == 'L')
		header->kind = TAR_FRAME;
	if (type < LNKTYPE || type > FIFOTYPE)
		header->size = decode_number(bytes + SIZE_AT, SIZE_LENGTH);
	size_t dot = memcmp(bytes, "./", 2) == 0 ? 2 : 0;
	if (!bytes[PREFIX_AT] || memcmp(bytes + MAGIC_AT, TMAGIC, TMAGLEN) != 0)
		memcpy(header->name, bytes + dot, TAR_NAME_SIZE - dot);
	return true;
}

bool tar_header_read(int fd, uint64_t offset, struct tar_header *header)
{
	char block[TAR_BLOCK];
	return fd_read_at(fd, block, TAR_BLOCK, offset) == TAR_BLOCK &&
	       tar_header_decode(block, header);
}

uint64_t tar_find_header(int fd, uint64_t from, uint64_t to, struct tar_header *header)
{
	const size_t magic_size = strlen(TMAGIC);
	char window[WINDOW_SIZE + TAR_BLOCK - 1];
	for (; from < to; from += WINDOW_SIZE) {
		ssize_t got =
			fd_read_at(fd, window, MIN(WINDOW_SIZE, to - from) + TAR_BLOCK - 1, from);
		if (got < TAR_BLOCK)
			break;
		const char *end = window + got - TAR_BLOCK + MAGIC_AT + magic_size;
		for (const char *magic = window + MAGIC_AT;
		     (magic = memmem(magic, end - magic, TMAGIC, magic_size)); magic++)
			if (tar_header_decode(magic - MAGIC_AT, header))
				return from + (magic - MAGIC_AT - window);
	}
	return to;
}

uint64_t tar_skip_zeros(int fd, uint64_t from, uint64_t to)
{
	char window[WINDOW_SIZE];
	while (from < to) {
		ssize_t got = fd_read_at(fd, window, MIN(WINDOW_SIZE, to - from), from);
		if (got <= 0)
			return from;
		for (ssize_t i = 0; i < got; i++, from++)
			if (window[i])
				return from;
	}
	return to;
}

bool tar_has_end(int fd, uint64_t size)
{
	return size > TAR_END_SIZE && tar_skip_zeros(fd, size - TAR_END_SIZE, size) == size;
}
