// The input as what a target leaves in the mailbox: slots, each after a byte that gives its length
// in words. An empty one starts a new profile.
#include "capture/convert/heap.h"
#include "capture/samplers/heap/decoder.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct heap_options options = { 4096, .follows_forks = true };
	g_autoptr(Converter) converter = converter_new(&(struct converter_options){
		.architecture = "x86_64", .nr_events = 1, .start_time = 1, .heap = &options });
	g_autoptr(Profile) profile = profile_new();
	const struct source source = { .start_time = 1 };
	converter_use_profile(converter, profile, profile_add_source(profile, &source),
			      &(uint32_t){ 0 });
	converter_add_thread(converter, 1, 1, 0, "first");
	converter_add_thread(converter, 2, 2, 1, "second");
	struct heap_decoder decoder;
	heap_decoder_init(&decoder, converter, "x86_64", options.period);
	for (size_t at = 0; at < size;) {
		size_t length = MIN(8 * (size_t)data[at], size - at - 1);
		heap_decoder_add(&decoder, data + at + 1, length);
		at += 1 + length;
		if (length)
			continue;
		converter_advance(converter, UINT64_MAX);
		converter_settle(converter, 0);
		G_GNUC_UNUSED g_autoptr(Profile) earlier = profile;
		profile = profile_new();
		converter_use_profile(converter, profile, profile_add_source(profile, &source),
				      &(uint32_t){ 0 });
	}
	converter_finish(converter, 0);
	heap_decoder_clear(&decoder);
	return 0;
}
