// The input as reports of waits and wake-ups from BPF, each after a byte that gives its length in
// words. An empty one says that the rest is the kernel stack of a thread that was found blocked.
#include "capture/samplers/bpf/wait_decoder.h"
#include "tests/fuzz/fuzz.h"

#define REPORT_INTERVAL 3000000 // nanoseconds

static void decode(struct decoder *decoder, const struct packed_record *packed,
		   struct task_event *event, struct trace *trace)
{
	const struct architecture *architectures[] = { architecture_find("x86_64", false),
						       architecture_find("x86_64", true) };
	wait_parcel_decode((const void *)packed->bytes, architectures, event, trace);
}

static void add_report(struct converter *converter, const uint8_t *bytes, size_t size,
		       uint64_t time)
{
	static struct decoder decoder = { decode };
	size_t whole = sizeof(struct parcel_record) + sizeof(struct parcel) + size;
	struct parcel_record *record = g_malloc0(whole);
	struct parcel parcel = { .size = size, .kind = *bytes & 1 ? PARCEL_WAIT : PARCEL_WAKE };
	record->start =
		(struct sample_start){ .pid = 1, .tid = 1 + (*bytes >> 1) % 3, .time = time };
	memcpy(mempcpy(record->raw, &parcel, sizeof(parcel)), bytes, size);
	g_autoptr(GBytes) owner = g_bytes_new_take(record, whole);
	converter_add_record(
		converter, &(struct packed_record){ &decoder, (void *)record, owner, time, whole },
		&(struct task_event){ TASK_SAMPLE });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(Converter) converter = converter_new(&(struct converter_options){
		.architecture = "x86_64", .nr_events = 3, .nr_wait_events = 3, .start_time = 1 });
	g_autoptr(Profile) profile = profile_new();
	uint32_t source = profile_add_source(profile, &(struct source){ .start_time = 1 });
	uint32_t series = profile_add_series(
		profile,
		&(struct series){ .source = source, .shape = SHAPE_STACKS, .nr_values = 1 });
	converter_use_profile(converter, profile, source, (uint32_t[]){ series, series, series });
	static const char kallsyms[] =
		"1000 T _stext\n1100 T futex_wait\n1200 T sysvec_x\n1300 T _etext\n";
	g_autoptr(GBytes) names = g_bytes_new_static(kallsyms, sizeof(kallsyms) - 1);
	converter_set_kallsyms(converter, names);
	converter_add_thread(converter, 1, 1, 0, "first");
	converter_add_thread(converter, 1, 2, 0, "second");

	size_t at = 0;
	for (uint64_t time = 1; at + 1 < size && data[at]; time += REPORT_INTERVAL) {
		size_t length = MIN(8 * (size_t)data[at], size - at - 1);
		add_report(converter, data + at + 1, length, time);
		at += 1 + length;
	}
	g_autofree char *text =
		at < size ? g_strndup((const char *)data + at + 1, size - at - 1) : g_strdup("");
	converter_add_waiting_thread(converter,
				     &(struct waiting_thread){ &(struct open_wait){ 1, 2 }, text });
	converter_finish(converter, 0);
	return 0;
}
