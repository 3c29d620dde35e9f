// A JVM's memory and stack. The input changes a small one that is whole, between two samples, in
// records of a two-byte address and a byte. Then it is taken for the tables of layouts too.
#include "tests/fuzz/fuzz.h"
#include "tests/runtimes/small_jvm.h"

static void sample_everywhere(struct small_jvm *small, uint64_t skew)
{
	static struct trace_entry entries[TRACE_CAPACITY];
	for (uint64_t pc = AT_INTERPRETER + skew; pc < AT_STACK; pc += 0x40) {
		small->now += 10;
		small_sample(small, small->now - 5, pc, &(struct trace){ entries });
	}
}

static void read_tables(struct small_jvm *small, const uint8_t *data, size_t size)
{
	// With the bias, the exported variables are the first words of the input.
	for (size_t i = 0; i < NR_EXPORTS; i++)
		small->library.exports[i] = (i + 1) * sizeof(uint64_t);
	memcpy(small->bytes, data, MIN(size, SMALL_SIZE));
	process_memory_forget(small->host->memory);
	hotspot_layout_read(&(struct hotspot_layout){ 0 }, &small->library, small->host->memory,
			    -sizeof(uint64_t));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	uint8_t choices = cursor_u8(&in), skew = cursor_u8(&in) % 0x40;
	struct small_jvm small = { 0 };
	small_fill(&small);
	struct jvm *jvm = small_attach(&small);
	jvm->layout.version = choices & 1 ? 21 : 17;
	small.library.stub_list = AT_STATICS + 56;
	if (choices & 2)
		sample_everywhere(&small, skew);
	while (!cursor_at_end(&in)) {
		size_t at = cursor_u16(&in) % SMALL_SIZE;
		small.bytes[at] = cursor_u8(&in);
	}
	sample_everywhere(&small, skew);
	small.has_exited = choices & 4;
	sample_everywhere(&small, skew);
	read_tables(&small, data, size);
	small_detach(&small);
	return 0;
}
