// Usage: generate_store STORE RECORDING START PIECES SAMPLES [unfinished]
// Adds pieces of ten minutes from START on, which is in seconds since 1970. Each has its own draw
// of SAMPLES from those of RECORDING, and a span and an audit for each of a recorder's writes.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "archive/container/member.h"
#include "archive/container/writer.h"
#include "archive/model/profile_copy.h"
#include "archive/store/layout.h"
#include "base/os/file.h"
#include "base/quantity.h"
#include "formats/in/import.h"

#define PIECE_TIME (600 * SECOND)
#define MOST_WRITES 400

struct maker {
	int root, list;
	const char *sha256;
	uint32_t part;
	GRand *random;
	struct profile *recording, *piece;
	GArray *draws;	  // the stack of each of the recording's samples
	uint32_t *stacks; // the piece's, by the recording's
};

static void need(bool holds, const char *what)
{
	if (!holds) {
		perror(what);
		exit(EXIT_FAILURE);
	}
}

static int create(int root, const char *top, const char *sub, const char *name, const char *ending)
{
	AUTO_CLOSE int folder = store_open_folder(root, top, sub, true);
	g_autofree char *whole = g_strconcat(name, ending, NULL);
	int fd = openat(folder, whole, O_WRONLY | O_CREAT | O_EXCL, 0600);
	need(fd >= 0, whole);
	return fd;
}

static bool write_part(const void *data, size_t size, void *user, GError **error)
{
	struct maker *maker = user;
	g_autofree char *name = g_strdup_printf(STORE_PART_FORMAT, maker->part++);
	g_autoptr(GBytes) packed = member_compress(data, size, MEMBER_FILES_LEVEL, NULL);
	AUTO_CLOSE int fd = create(maker->root, STORE_FILES, maker->sha256, name, "");
	return fd_write_all(fd, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
}

static bool keep_file(void *user, const struct content *content, GError **error)
{
	struct maker *maker = user;
	dprintf(maker->list, "%s\n", content->sha256);
	g_autoptr(GArray) parts = store_find_parts(maker->root, content->sha256, content->size);
	maker->sha256 = content->sha256;
	maker->part = 0;
	return parts || content_stream(content, write_part, maker, error);
}

static bool make_no_room(void *user, uint64_t size)
{
	return false;
}

static uint32_t copy_string(struct maker *maker, uint32_t id)
{
	return profile_add_string(maker->piece, profile_string(maker->recording, id));
}

static uint32_t copy_location(struct maker *maker, uint32_t id)
{
	if (!id)
		return 0;
	struct location location = *profile_location(maker->recording, id);
	struct function function = *profile_function(maker->recording, location.function);
	function.name = copy_string(maker, function.name);
	function.linkage_name = copy_string(maker, function.linkage_name);
	function.file = copy_string(maker, function.file);
	location.function = profile_add_function(maker->piece, &function);
	location.file = copy_string(maker, location.file);
	location.inlined_into = copy_location(maker, location.inlined_into);
	return profile_add_location(maker->piece, &location);
}

static uint32_t copy_stack(struct maker *maker, uint32_t id)
{
	if (id && !maker->stacks[id]) {
		const struct stack *stack = profile_stack(maker->recording, id);
		struct frame frame = *profile_frame(maker->recording, stack->frame);
		frame.location = copy_location(maker, frame.location);
		uint32_t parent = copy_stack(maker, stack->parent);
		maker->stacks[id] = profile_push_frame(maker->piece, parent,
						       profile_add_frame(maker->piece, &frame));
	}
	return maker->stacks[id];
}

static int64_t about(struct maker *maker, int64_t amount, int32_t spread)
{
	return amount + g_rand_int_range(maker->random, 0, spread);
}

static void add_writes(struct maker *maker, uint32_t series, unsigned nr_writes)
{
	int64_t step = PIECE_TIME / nr_writes;
	for (int64_t i = 1, start = 0, end; i <= nr_writes; i++, start = end) {
		end = i == nr_writes ? PIECE_TIME : about(maker, i * step, 100000000);
		profile_add_span(maker->piece, &(struct span){ start, end - start, .source = 1 });
		profile_add_audit(maker->piece,
				  &(struct audit){ start, end - start,
						   .cpu_time = about(maker, end - start, 100000),
						   .kernel_time = about(maker, 0, 100000000),
						   .doubt = about(maker, 0, 1000000),
						   .series = series,
						   .has = AUDIT_HAS_CPU_TIME | AUDIT_IS_CLOCK });
	}
}

static void fill_piece(struct maker *maker, int64_t start, unsigned nr_samples)
{
	struct profile *piece = maker->piece;
	int64_t period = PIECE_TIME / nr_samples;
	uint32_t name = profile_add_string(piece, "service");
	uint32_t source = profile_add_source(
		piece, &(struct source){ start, .host = profile_add_string(piece, "example"),
					 .tool = profile_add_string(piece, "opar generator"),
					 .target = name });
	uint32_t series = profile_add_series(
		piece,
		&(struct series){ .period = period,
				  .source = source,
				  .name = profile_add_string(piece, "cpu-clock"),
				  .shape = SHAPE_STACKS,
				  .nr_values = 1,
				  .values[0].unit = profile_add_string(piece, "nanoseconds") });
	uint32_t process = profile_add_process(
		piece,
		&(struct process){ .start_time = 1, .source = source, .pid = 7, .name = name });
	uint32_t thread = profile_add_thread(
		piece, &(struct thread){ .process = process, .tid = 7, .name = name });
	add_writes(maker, series, CLAMP(nr_samples / 20, 1, MOST_WRITES));
	for (unsigned i = 0; i < nr_samples; i++) {
		int32_t draw = g_rand_int_range(maker->random, 0, (int32_t)maker->draws->len);
		struct sample sample = {
			series,
			copy_stack(maker, g_array_index(maker->draws, uint32_t, draw)),
			thread,
			.has = SAMPLE_HAS_TIME | SAMPLE_HAS_CPU,
			.cpu = about(maker, 0, 4),
			.time = about(maker, i * period / 1000, 10000) * 1000,
			.count = 1,
			.values = &period,
		};
		profile_add_sample(piece, &sample);
	}
}

static void write_piece(struct maker *maker, const struct piece_name *name, bool is_unfinished)
{
	AUTO_CLOSE int list = maker->list =
		create(maker->root, STORE_PIECES, name->day, name->id, USES_EXTENSION);
	struct piece_home home = { { make_no_room, maker }, keep_file };
	g_autoptr(ContainerWriter) writer = container_writer_new_piece(
		create(maker->root, STORE_PIECES, name->day, name->id, PIECE_EXTENSION), name->id,
		&home, is_unfinished, NULL);
	need(list >= 0 && writer &&
		     container_writer_add_profile(writer, maker->piece, NULL, NULL) &&
		     (is_unfinished || container_writer_finish(writer, NULL)),
	     name->id);
}

int main(int argc, char **argv)
{
	need(argc >= 6, "see the top of generate_store.c");
	g_autoptr(Profile) recording = profile_new();
	g_autoptr(Input) input = input_open(argv[2], NULL);
	need(input && import_input(recording, input, NULL, NULL, NULL, NULL), argv[2]);
	g_autoptr(GArray) draws = g_array_new(false, false, sizeof(uint32_t));
	struct sample_reader reader;
	for (sample_reader_init(&reader, &recording->samples); sample_reader_next(&reader);)
		g_array_append_val(draws, reader.sample.stack);

	int64_t first = g_ascii_strtoll(argv[3], NULL, 10);
	AUTO_CLOSE int root = store_create(argv[1], NULL);
	AUTO_CLOSE int mark = store_open_mark(root, argv[1], true, NULL);
	need(mark >= 0 && draws->len, argv[1]);
	g_autoptr(GRand) random = g_rand_new_with_seed(first);
	for (int64_t i = 0; i < g_ascii_strtoll(argv[4], NULL, 10); i++) {
		g_autoptr(Profile) piece = profile_copy_objects(recording);
		g_autofree uint32_t *stacks = g_new0(uint32_t, profile_len(recording, TABLE_STACK));
		struct maker maker = { root,	       .random = random, .recording = recording,
				       .piece = piece, .draws = draws,	 .stacks = stacks };
		struct piece_name name;
		need(piece_name_make(&name, first * SECOND + i * PIECE_TIME, PIECE_TIME, first,
				     i + 1),
		     argv[3]);
		fill_piece(&maker, name.start, g_ascii_strtoull(argv[5], NULL, 10));
		write_piece(&maker, &name, argc > 6);
	}
	return EXIT_SUCCESS;
}
