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

void input_free(struct input *input);
typedef struct input Input;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/** Maps the whole file read-only. */
GBytes *input_map(const struct input *input, GError **error);

/** How much memory a library that parses the whole input at once may take for it. */
uint64_t input_memory_limit(const struct input *input);

/** Fails with ERROR_LIMIT, for an input that needs more. */
bool input_refuse_memory(const struct input *input, GError **error);
