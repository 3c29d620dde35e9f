// Opens what the user named for reading, however it came: a file, a folder, standard input or a
// pipe, plain or compressed with gzip, bzip2, xz or zstd. Readers get a plain, seekable file.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define INPUT_HEAD_SIZE 16384

struct input {
	char *name; // for messages
	char *path; // NULL if fd is a scratch copy
	int fd;
	bool is_folder;
	bool cut; // the compressed stream broke off, and this is what came before
	uint64_t size;
	uint64_t packed_size; // as it came
	size_t head_size;
	char head[INPUT_HEAD_SIZE + 1]; // the first bytes and a NUL, for recognizing the format
};

/** "-" is standard input. An empty file is an error. */
struct input *input_open(const char *path, GError **error);

/** The same for an open descriptor, which stays the caller's. */
struct input *input_open_fd(int fd, const char *name, GError **error);

/** Another input of the bytes of @whole from @from to @to, expanded if they are compressed. */
struct input *input_open_part(const struct input *whole, uint64_t from, uint64_t to,
			      GError **error);

/** The file @fd as it is, without a head. The descriptor stays the caller's. */
struct input *input_of_scratch(int fd, const char *name, GError **error);

/** Whether @bytes are the beginning of an archive, plain or compressed. */
bool input_bytes_begin_archive(const void *bytes, size_t size);

/** The first place from @from at which one begins, or else @to. */
uint64_t input_find_archive(const struct input *input, uint64_t from, uint64_t to);

void input_free(struct input *input);
typedef struct input Input;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/** Maps the whole file read-only. */
GBytes *input_map(const struct input *input, GError **error);

/** How much memory a library that parses the whole input at once may take for it. */
uint64_t input_memory_limit(const struct input *input);

/** Fails with ERROR_LIMIT, for an input that needs more. */
bool input_refuse_memory(const struct input *input, GError **error);
