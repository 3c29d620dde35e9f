// Unwinds every sample of a perf.data of one process twice, our way and with libdw's own unwinder.
// Prints the percentages of stacks that are the same and that are whole, and the number of stacks.
#include <elfutils/libdwfl.h>
#include <stdio.h>

#include "archive/elf/identity.h"
#include "base/os/file.h"
#include "capture/convert/perf/meaning.h"
#include "capture/convert/sample_trace.h"
#include "capture/unwind/code_file.h"
#include "capture/unwind/machine_state.h"
#include "formats/in/perf/header.h"
#include "tests/unwind/own_files.h"

#define MAX_FRAMES 1000

static const struct architecture *architectures[2];
static struct machine_state state;
static uint64_t their_frames[MAX_FRAMES];
static unsigned nr_their_frames;

static void report_to_libdw(Dwfl *dwfl, const struct mapping *mapping)
{
	int fd = open_file(NULL, (void *)mapping->path, ROLE_BINARY);
	g_autoptr(ElfIdentity) identity = elf_identity_read(fd, NULL);
	uint64_t bias = mapping->start - mapping->offset;
	for (unsigned i = identity ? identity->segments->len : 0; i--;) {
		const struct load_segment *segment =
			&g_array_index(identity->segments, struct load_segment, i);
		if (segment->offset >= mapping->offset)
			bias = mapping->start - mapping->offset + segment->offset -
			       segment->address;
	}
	dwfl_report_begin_add(dwfl);
	if (dwfl_addrmodule(dwfl, mapping->start) ||
	    !dwfl_report_elf(dwfl, mapping->path, mapping->path, fd, bias, true))
		fd_clear(&fd);
	dwfl_report_end(dwfl, NULL, NULL);
}

static pid_t next_thread(Dwfl *dwfl, void *user, void **thread)
{
	return *thread ? 0 : (*thread = dwfl, 1);
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *value, void *user)
{
	return machine_read(&state, address, value);
}

static bool set_registers(Dwfl_Thread *thread, void *user)
{
	const struct architecture *architecture = state.architecture;
	dwfl_thread_state_register_pc(thread, state.registers[architecture->pc]);
	return dwfl_thread_state_registers(thread, 0, architecture->nr_registers, state.registers);
}

static int take_frame(Dwfl_Frame *frame, void *user)
{
	dwfl_frame_pc(frame, &their_frames[nr_their_frames++], NULL);
	return nr_their_frames == MAX_FRAMES ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static int find_no_debuginfo(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			     const char *file, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

static bool libdw_agrees(Dwfl *dwfl, const struct trace *trace)
{
	static const Dwfl_Thread_Callbacks callbacks = { .next_thread = next_thread,
							 .memory_read = read_memory,
							 .set_initial_registers = set_registers };
	state.stack_address = state.registers[state.architecture->sp];
	if (dwfl_pid(dwfl) < 0)
		dwfl_attach_state(dwfl, NULL, 1, &callbacks, NULL);
	nr_their_frames = 0;
	dwfl_getthread_frames(dwfl, 1, take_frame, NULL);

	for (unsigned i = 0; i < MIN(trace->len, nr_their_frames); i++)
		if (trace->entries[i].address != their_frames[i])
			return false;
	return trace->len == nr_their_frames;
}

int main(int argc, char **argv)
{
	g_autoptr(GMappedFile) mapped = g_mapped_file_new(argv[2], false, NULL);
	g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(mapped);
	g_autoptr(PerfHeader) header = perf_header_read(bytes, NULL);
	const struct perf_event *event = header->events->pdata[0];
	architectures[0] = architecture_find(argv[1], false);
	architectures[1] = architecture_find(argv[1], true);

	struct code_files files;
	code_files_init(&files, &own_files);
	struct range_map *space = range_map_new(&code_file_items);
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_debuginfo };
	Dwfl *dwfl = dwfl_begin(&callbacks);

	static struct trace_entry entries[TRACE_CAPACITY];
	struct unwinder *unwinder = unwinder_new();
	unsigned total = 0, same = 0, whole = 0;
	struct record record;
	for (struct cursor in = header->data; perf_record_next(&in, &record);) {
		struct mapping mapping;
		struct sample_record sample;
		if ((record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2) &&
		    mapping_record_decode(&record, &mapping) &&
		    (mapping.kind == OBJECT_FILE || mapping.kind == OBJECT_VDSO)) {
			struct code_file *file = code_file_pin(&files, &mapping);
			range_map_add(&space, mapping.start, mapping.size, mapping.offset, file);
			code_file_unref(file);
			report_to_libdw(dwfl, &mapping);
		} else if (record.type == PERF_RECORD_SAMPLE &&
			   sample_record_decode(&record, &event->attr, &sample)) {
			struct trace trace = { entries };
			struct raw_sample raw = { 0 };
			meaning_of_sample(&sample, &event->attr, architectures, &raw, &trace);
			state = raw.copy;
			sample_trace(unwinder, &raw, space, NULL, &trace);
			total++;
			whole += !trace.root;
			same += raw.has_copy && libdw_agrees(dwfl, &trace);
		}
	}
	printf("%.2f %.2f %u\n", 100.0 * same / MAX(total, 1), 100.0 * whole / MAX(total, 1),
	       total);
	dwfl_end(dwfl);
	unwinder_free(unwinder);
	range_map_unref(space);
	code_files_clear(&files);
	return 0;
}
