// Tar headers at any place in a file. libarchive reads only from the start onwards, and cannot be
// asked where a damaged or cut tar goes on.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TAR_BLOCK 512
#define TAR_END_SIZE 1024 // the zeros after the last member
#define TAR_NAME_SIZE 100

enum tar_kind {
	TAR_FILE,
	TAR_FRAME, // a folder, or the attributes of the next entry
	TAR_OTHER,
};

struct tar_header {
	char name[TAR_NAME_SIZE + 1]; // without a leading "./"; empty if it is too long for this
	enum tar_kind kind;
	uint64_t size;
};

/** Whether the TAR_BLOCK bytes at @block are a header with the right checksum. */
bool tar_header_decode(const void *block, struct tar_header *header);

bool tar_header_read(int fd, uint64_t offset, struct tar_header *header);

static inline uint64_t tar_padded(uint64_t size)
{
	return size + -size % TAR_BLOCK;
}

// These look at the places from @from up to @to, and return @to if they find nothing.

/** The first ustar header, at any alignment. */
uint64_t tar_find_header(int fd, uint64_t from, uint64_t to, struct tar_header *header);

/** The first byte that is not zero, or cannot be read. */
uint64_t tar_skip_zeros(int fd, uint64_t from, uint64_t to);

/** Whether the file @fd, of @size bytes, has the end mark. */
bool tar_has_end(int fd, uint64_t size);
