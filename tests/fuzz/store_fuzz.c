// A store. The input's first line is a name, and its rest is a piece, that piece's list and the
// mark.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "archive/store/expiry.h"
#include "archive/store/reader.h"
#include "tests/fuzz/fuzz.h"

static void put(int folder, const char *name, const char *extension, const void *data, size_t size)
{
	g_autofree char *whole = g_strconcat(name, extension, NULL);
	AUTO_CLOSE int fd = openat(folder, whole, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (fd < 0 || !fd_write_all(fd, data, size))
		g_error("cannot write %s", whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = size ? memchr(data, '\n', size) : NULL;
	g_autofree char *text = end ? g_strndup((const char *)data, end - data) : NULL;
	struct piece_name name;
	if (!text || !piece_name_parse(&name, text, PIECE_EXTENSION))
		return 0;
	size -= ++end - data;

	g_autofree char *path = g_dir_make_tmp(NULL, NULL);
	AUTO_CLOSE int root = store_create(path, NULL);
	AUTO_CLOSE int day = store_open_folder(root, STORE_PIECES, name.day, true);
	put(day, name.id, PIECE_EXTENSION, end, size);
	put(day, name.id, USES_EXTENSION, end, size);
	g_autoptr(Input) input = input_open(path, NULL);
	g_autoptr(Profile) profile = profile_new();
	store_load(profile, input, (struct date_range){ name.end }, NULL, NULL, NULL);
	struct container_summary result;
	store_verify(input, &result, NULL, NULL);
	g_array_unref(store_list_pieces(input, (struct date_range){ 0 }, NULL));
	store_expire(root, &(struct expiry){ 0 });
	put(root, STORE_MARK, "", end, size);
	store_verify(input, &result, NULL, NULL);

	// Expiry has left nothing else.
	if (unlinkat(root, STORE_MARK, 0) || unlinkat(root, STORE_PIECES, AT_REMOVEDIR) ||
	    rmdir(path))
		abort();
	return 0;
}
