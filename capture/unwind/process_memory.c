#include "capture/unwind/process_memory.h"

#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/os/file.h"

#define BLOCK_SIZE ((size_t)512)
#define BLOCK_BITS 10

struct block {
	uint64_t address, generation;
	bool is_readable;
	uint8_t bytes[BLOCK_SIZE];
};

struct process_memory {
	memory_reader *read;
	void *user;
	int fd;
	bool is_gone;
	uint64_t generation, since;
	size_t budget;
	struct block *blocks[1 << BLOCK_BITS];
};

struct process_memory *process_memory_new(memory_reader *read, void *user)
{
	struct process_memory *memory = g_new0(struct process_memory, 1);
	memory->read = read;
	memory->user = user;
	memory->fd = -1;
	memory->generation = 1;
	memory->budget = LIMIT_SAMPLE_MEMORY;
	return memory;
}

static ssize_t read_file(void *fd, uint64_t address, void *bytes, size_t size)
{
	return address > INT64_MAX ? -1 : pread(*(const int *)fd, bytes, size, (off_t)address);
}

struct process_memory *process_memory_of_file(int fd)
{
	struct process_memory *memory = process_memory_new(fd < 0 ? NULL : read_file, NULL);
	memory->fd = fd;
	memory->user = &memory->fd;
	return memory;
}

void process_memory_free(struct process_memory *memory)
{
	for (size_t i = 0; i < G_N_ELEMENTS(memory->blocks); i++)
		g_free(memory->blocks[i]);
	fd_clear(&memory->fd);
	g_free(memory);
}

void process_memory_forget(struct process_memory *memory)
{
	memory->generation++;
}

void process_memory_renew(struct process_memory *memory, uint64_t now)
{
	memory->since = now;
	process_memory_forget(memory);
}

void process_memory_begin(struct process_memory *memory, uint64_t time, uint64_t now)
{
	memory->budget = LIMIT_SAMPLE_MEMORY;
	if (time >= memory->since)
		process_memory_renew(memory, now);
}

uint64_t process_memory_since(const struct process_memory *memory)
{
	return memory->since;
}

bool process_memory_is_open(const struct process_memory *memory)
{
	return memory->read;
}

bool process_memory_is_gone(const struct process_memory *memory)
{
	return memory->is_gone;
}

bool process_memory_read_afresh(struct process_memory *memory, uint64_t address, void *bytes,
				size_t size)
{
	if (!memory->read || memory->is_gone || size > memory->budget)
		return false;
	memory->budget -= size;
	ssize_t got = memory->read(memory->user, address, bytes, size);
	memory->is_gone = !got;
	return got == (ssize_t)size;
}

static const struct block *block_at(struct process_memory *memory, uint64_t address)
{
	struct block **slot = &memory->blocks[hash_slot(address / BLOCK_SIZE, BLOCK_BITS)];
	if (!*slot)
		*slot = g_new0(struct block, 1);
	struct block *block = *slot;
	if (block->address != address || block->generation != memory->generation) {
		block->address = address;
		block->generation = memory->budget < BLOCK_SIZE ? 0 : memory->generation;
		block->is_readable =
			process_memory_read_afresh(memory, address, block->bytes, BLOCK_SIZE);
	}
	return block->is_readable ? block : NULL;
}

static bool read_blocks(struct process_memory *memory, uint64_t address, uint8_t *bytes,
			size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t offset = (address + done) % BLOCK_SIZE;
		size_t part = MIN(size - done, BLOCK_SIZE - offset);
		const struct block *block = block_at(memory, address + done - offset);
		if (!block)
			return false;
		memcpy(bytes + done, block->bytes + offset, part);
		done += part;
	}
	return true;
}

bool process_memory_read(struct process_memory *memory, uint64_t address, void *bytes, size_t size)
{
	bool is_read = size > 2 * BLOCK_SIZE
			       ? process_memory_read_afresh(memory, address, bytes, size)
			       : read_blocks(memory, address, bytes, size);
	if (!is_read)
		memset(bytes, 0, size);
	return is_read;
}

uint64_t process_memory_number(struct process_memory *memory, uint64_t address, unsigned size)
{
	uint64_t number = 0;
	size_t skipped = G_BYTE_ORDER == G_BIG_ENDIAN ? sizeof(number) - size : 0;
	if (size <= sizeof(number))
		process_memory_read(memory, address, (uint8_t *)&number + skipped, size);
	return number;
}

char *process_memory_string(struct process_memory *memory, uint64_t address, size_t limit)
{
	g_autoptr(GString) text = g_string_new(NULL);
	while (text->len < limit) {
		size_t offset = (address + text->len) % BLOCK_SIZE;
		size_t most = MIN(limit - text->len, BLOCK_SIZE - offset);
		const struct block *block = block_at(memory, address + text->len - offset);
		if (!block)
			break;
		const char *part = (const char *)block->bytes + offset;
		size_t length = strnlen(part, most);
		g_string_append_len(text, part, (gssize)length);
		if (length < most)
			return g_string_free(g_steal_pointer(&text), false);
	}
	return NULL;
}
