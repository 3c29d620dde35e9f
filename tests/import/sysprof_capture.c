// Usage: sysprof_capture FILE ROUNDS [INODE]
// Writes a capture of this very program with sysprof's library, reads it back with the same, and
// prints how many samples and allocated bytes that finds. INODE replaces the program's own.
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if __has_include(<sysprof-capture.h>) // it is unpacked only for the tests
#include <sysprof-capture.h>

enum {
	PARENT = 100,
	CHILD = 101,
	ELSEWHERE = 200
};

__attribute__((noinline)) static int leaf(int x)
{
	return x * 3;
}

__attribute__((noinline)) static int caller(int x)
{
	return leaf(x) + 1;
}

static void add_own_maps(SysprofCaptureWriter *writer, int64_t time, uint64_t false_inode)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4400], path[4096];
	uint64_t start, end, offset, inode;
	while (fgets(line, sizeof(line), maps))
		if (sscanf(line,
			   "%" SCNx64 "-%" SCNx64 " r-xp %" SCNx64 " %*s %" SCNu64 " %4095[^\n]",
			   &start, &end, &offset, &inode, path) == 5)
			sysprof_capture_writer_add_map(writer, time, -1, PARENT, start, end, offset,
						       false_inode ?: inode, path);
	fclose(maps);
}

static void add_names(SysprofCaptureWriter *writer, int64_t time)
{
	const char *kallsyms = "ffffffff81000000 T _stext\nffffffff81000100 T do_read\n"
			       "ffffffff81000200 t do_write\nffff800001000000 t last\t[disk]\n";
	struct {
		struct {
			uint64_t start, end;
			uint32_t pid, name, tag, unused;
		} rows[2];
		char name[16];
	} saved = { { { 0x5000, 0x5100, ELSEWHERE, sizeof(saved.rows) } }, "saved_name" };
	sysprof_capture_writer_add_file(writer, time, -1, -1, "/proc/kallsyms", false,
					(const void *)kallsyms, 30);
	sysprof_capture_writer_add_file(writer, time, -1, -1, "/proc/kallsyms", true,
					(const void *)(kallsyms + 30), strlen(kallsyms) - 30);
	sysprof_capture_writer_add_file(writer, time, -1, -1, "__symbols__", true, (void *)&saved,
					sizeof(saved));
}

static void write_capture(const char *path, long rounds, uint64_t false_inode)
{
	SysprofCaptureWriter *writer = sysprof_capture_writer_new(path, 0);
	int64_t time = SYSPROF_CAPTURE_CURRENT_TIME;
	uint64_t user[] = { PERF_CONTEXT_USER, (uintptr_t)leaf, (uintptr_t)caller + 1 };
	uint64_t kernel[] = { PERF_CONTEXT_KERNEL, 0xffffffff81000110, PERF_CONTEXT_USER,
			      (uintptr_t)caller };
	uint64_t jit = sysprof_capture_writer_add_jitmap(writer, "script function"), saved = 0x5010;
	for (long i = 1; i <= rounds; i++) {
		int64_t now = time + i * 1000;
		sysprof_capture_writer_add_sample(writer, now, 0, PARENT, PARENT, user, 3);
		sysprof_capture_writer_add_sample(writer, now, 1, CHILD, CHILD, kernel, 4);
		sysprof_capture_writer_add_sample(writer, now, 0, PARENT, PARENT, &jit, 1);
		sysprof_capture_writer_add_sample(writer, now, 0, ELSEWHERE, ELSEWHERE, &saved, 1);
		sysprof_capture_writer_add_allocation_copy(writer, now, 0, PARENT, PARENT, 0x1000,
							   48, &user[2], 1);
		sysprof_capture_writer_add_allocation_copy(writer, now, 0, PARENT, PARENT, 0x1000,
							   0, &user[2], 0);
	}
	// In the PLT of a module of arm64.
	uint64_t stub[] = { PERF_CONTEXT_KERNEL, 0xffff800001000090, 0xffff800001000010 };
	sysprof_capture_writer_add_sample(writer, time + rounds * 1000, 0, PARENT, PARENT, stub, 3);
	// As in real captures, records are not in time order.
	sysprof_capture_writer_add_fork(writer, time + 1, 0, PARENT, CHILD);
	sysprof_capture_writer_add_process(writer, time, -1, PARENT, "/srv/app --password=secret");
	sysprof_capture_writer_add_process(writer, time, -1, ELSEWHERE, "other");
	sysprof_capture_writer_add_mark(writer, time, 0, PARENT, 10, "group", "name", "message");
	add_own_maps(writer, time, false_inode);
	add_names(writer, time);
	sysprof_capture_writer_flush(writer);
	sysprof_capture_writer_unref(writer);
}

static void print_totals(const char *path)
{
	SysprofCaptureReader *reader = sysprof_capture_reader_new(path);
	SysprofCaptureFrameType type;
	int64_t samples = 0, bytes = 0;
	while (sysprof_capture_reader_peek_type(reader, &type)) {
		samples += type == SYSPROF_CAPTURE_FRAME_SAMPLE;
		if (type == SYSPROF_CAPTURE_FRAME_ALLOCATION)
			bytes += sysprof_capture_reader_read_allocation(reader)->alloc_size;
		else if (!sysprof_capture_reader_skip(reader))
			break;
	}
	sysprof_capture_reader_unref(reader);
	printf("%" PRId64 " %" PRId64 "\n", samples, bytes);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return caller(argc);
	write_capture(argv[1], strtol(argv[2], NULL, 10),
		      argc > 3 ? strtoull(argv[3], NULL, 10) : 0);
	print_totals(argv[1]);
	return 0;
}
#endif
