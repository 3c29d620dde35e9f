// Usage: sample_offsets ARCHIVE BINARY OFFSET...
// Makes an archive with one sample at each hex file offset of a binary, which need not run here.
// The environment may give SOURCE, the path of a source file to be stored whatever its size.
#include <fcntl.h>

#include "archive/container/writer.h"
#include "archive/model/blobs.h"
#include "base/os/file.h"

static void add_file(struct profile *profile, uint32_t object, enum link_role role,
		     const char *path)
{
	g_autoptr(GError) error = NULL;
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	struct link link = { object, role, blob_add_file(profile, fd, &error),
			     role == ROLE_SOURCE ? profile_add_string(profile, path) : 0 };
	g_assert_no_error(error);
	profile_add_link(profile, &link);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) profile = profile_new();
	struct source source = { .tool = profile_add_string(profile, "sample_offsets") };
	struct series series = { .source = profile_add_source(profile, &source),
				 .name = profile_add_string(profile, "cycles"),
				 .shape = SHAPE_FLAT,
				 .flags = SERIES_EXACT,
				 .nr_values = 1,
				 .values[0].unit = profile_add_string(profile, "count") };
	struct object object = { OBJECT_FILE, profile_add_string(profile, argv[2]) };
	uint32_t id = profile_add_object(profile, &object);
	add_file(profile, id, ROLE_BINARY, argv[2]);
	if (g_getenv("SOURCE"))
		add_file(profile, id, ROLE_SOURCE, g_getenv("SOURCE"));

	for (int i = 3; i < argc; i++) {
		struct frame frame = { g_ascii_strtoull(argv[i], NULL, 16), id, FRAME_EXACT };
		struct sample sample = { profile_add_series(profile, &series),
					 profile_push_frame(profile, 0,
							    profile_add_frame(profile, &frame)),
					 .count = 1, .values = &(int64_t){ 1 } };
		profile_add_sample(profile, &sample);
	}
	container_save(profile, argv[1], CONTAINER_KEEP_OLD, NULL, &error);
	g_assert_no_error(error);
	return 0;
}
