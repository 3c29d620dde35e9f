// Frames in the kernel, its modules and its generated code.
#include "tests/convert/bench.h"

#define TEXT 0xffffffff81000000
#define MODULE 0xffffffffc0000000

static void set_kallsyms(struct bench *bench)
{
	static const char text[] = "ffffffff81000000 T _text\n"
				   "ffffffff81000000 T _stext\n"
				   "ffffffff81000100 T schedule\n"
				   "ffffffff81000200 t never_sampled\n"
				   "ffffffff81000300 T _etext\n"
				   "ffffffffc0000040 t ram_write\t[ram_disk]\n"
				   "ffffffffc0000080 t ram_exit\t[ram_disk]\n"
				   "ffffffffc0000080 t cleanup_module\t[ram_disk]\n"
				   "ffffffffc0002000 t bpf_prog_old\t[bpf]\n";
	g_autoptr(GBytes) bytes = g_bytes_new_static(text, sizeof(text) - 1);
	converter_set_kallsyms(bench->converter, bytes);
}

static void send_kernel_symbol(struct bench *bench, uint64_t time, uint16_t flags)
{
	PUT(bench, uint64_t, MODULE + 0x2000);
	PUT(bench, uint32_t, 0x100);
	PUT(bench, uint16_t, PERF_RECORD_KSYMBOL_TYPE_BPF, flags);
	put_name(bench, "bpf_prog_new");
	send_record(bench, PERF_RECORD_KSYMBOL, 0, 1, time);
}

static void test_kernel(struct bench *bench, const void *unused)
{
	set_kallsyms(bench);
	converter_add_mapping(bench->converter, &(struct mapping){ OBJECT_KERNEL, .path = "k" });
	send_mapping(bench, -1, 0, (struct range){ MODULE, MODULE + 0x1000 }, "/ram-disk.ko");
	send_chain(bench, CPU_EVENT, 1, 1, KERNEL, MODULE + 0x48, TEXT + 0x200);
	send_sample(bench, 1, 2, MODULE + 0x2008);
	send_kernel_symbol(bench, 3, 0);
	send_sample(bench, 1, 4, MODULE + 0x2008);
	send_kernel_symbol(bench, 5, PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
	send_sample(bench, 1, 6, MODULE + 0x2008);
	send_sample(bench, 1, 7, TEXT + 0x400);
	send_sample(bench, 1, 7, MODULE + 0x100);
	send_mapping(bench, -1, 8, (struct range){ MODULE, MODULE + 0x1000 }, "/other.ko");
	send_sample(bench, 1, 9, MODULE + 0x48);
	finish(bench, "1 init /ram-disk.ko+48:ram_write k+200:schedule|"
		      "2 init bpf_prog_old or another program+8:bpf_prog_old or another program|"
		      "4 init bpf_prog_new+8:bpf_prog_new|"
		      "6 init ?|7 init ?|7 init /ram-disk.ko+100|9 init /other.ko+48|");
	g_assert_cmpuint(profile_len(bench->profile, TABLE_SYMBOL), ==, 1 + 4);
}

static void test_kernel_names_at_one_address(struct bench *bench, const void *unused)
{
	static const char text[] = "ffffffff81000000 T _stext\n"
				   "ffffffff81000100 T zone_on\n"
				   "ffffffff81000100 T zone_off\n"
				   "ffffffff81000200 T __ia32_sys_sync\n"
				   "ffffffff81000200 T __x64_sys_sync\n"
				   "ffffffff81000300 T __memset\n"
				   "ffffffff81000300 T memset\n"
				   "ffffffff81000400 T _etext\n";
	g_autoptr(GBytes) bytes = g_bytes_new_static(text, sizeof(text) - 1);
	converter_set_kallsyms(bench->converter, bytes);
	converter_add_mapping(bench->converter, &(struct mapping){ OBJECT_KERNEL, .path = "k" });
	for (uint64_t i = 1; i <= 3; i++)
		send_sample(bench, 1, i, TEXT + 0x100 * i);
	finish(bench, "1 init k+100:zone_off or zone_on|2 init k+200:__x64_sys_sync|"
		      "3 init k+300:memset|");
}

static void test_unloaded_module(struct bench *bench, const void *unused)
{
	set_kallsyms(bench);
	send_mapping(bench, -1, 0, (struct range){ MODULE, MODULE + 0x1000 }, "/ram-disk.ko");
	send_kernel_symbol(bench, 0, 0);
	send_sample(bench, 1, 1, MODULE + 0x48);
	converter_advance(bench->converter, START + 2 * US);
	converter_forget_modules(bench->converter);
	send_sample(bench, 1, 3, MODULE + 0x48);
	send_sample(bench, 1, 4, MODULE + 0x2008);
	finish(bench, "1 init /ram-disk.ko+48:ram_write|3 init ?|"
		      "4 init bpf_prog_new+8:bpf_prog_new|");
}

static void test_module_of_unknown_age_and_its_stubs(struct bench *bench, const void *unused)
{
	set_kallsyms(bench);
	converter_add_mapping(bench->converter,
			      &(struct mapping){ OBJECT_MODULE, .start = MODULE, .size = 0x1000,
						 .time = START + 5 * US, .path = "[ram_disk]",
						 .stubs = MODULE + 0x60 });
	send_sample(bench, 1, 4, MODULE + 0x48);
	send_sample(bench, 1, 6, MODULE + 0x48);
	send_sample(bench, 1, 7, MODULE + 0x68);
	finish(bench, "4 init ?|6 init [ram_disk]+48:ram_write|7 init [ram_disk]+68|");
}

static void test_kernel_of_another_boot(struct bench *bench, const void *unused)
{
	uint64_t text = TEXT + 0x600000;
	set_kallsyms(bench);
	send_mapping(bench, -1, 0, (struct range){ text, text + 0x300, text },
		     KERNEL_MAPPING_PREFIX "_text");
	send_mapping(bench, -1, 0, (struct range){ MODULE, MODULE + 0x800000 }, "[ram_disk]");
	send_sample(bench, 1, 1, text + 0x108);
	send_sample(bench, 1, 2, MODULE + 0x600048);
	finish(bench, "1 init [kernel.kallsyms]_text+108:schedule|2 init [ram_disk]+600048|");
}

#define KERNEL_MARK ((uint64_t)PERF_CONTEXT_KERNEL)

static void send_deferring_sample(struct bench *bench, uint64_t time, uint64_t cookie)
{
	PUT(bench, uint64_t, 100 + CPU_EVENT);
	PUT(bench, uint32_t, 1, 1);
	PUT(bench, uint64_t, START + time * US, 4, KERNEL_MARK, TEXT + 0x108, (uint64_t)-640,
	    cookie);
	send_body(bench, PERF_RECORD_SAMPLE, KERNEL);
}

static void test_deferred_chains(struct bench *bench, const void *unused)
{
	set_kallsyms(bench);
	converter_add_mapping(bench->converter, &(struct mapping){ OBJECT_KERNEL, .path = "k" });
	send_deferring_sample(bench, 1, 70); // its chain never comes
	send_deferring_sample(bench, 2, 71);
	send_deferring_sample(bench, 3, 71);
	PUT(bench, uint64_t, 71, 2, 0x1010, 0x1020);
	send_record(bench, 22, USER, 1, 4);
	send_deferring_sample(bench, 5, 72);
	finish(bench, "1 init k+108:schedule failed|2 init k+108:schedule /init+10 /init+20|"
		      "3 init k+108:schedule /init+10 /init+20|5 init k+108:schedule failed|");
	g_assert_cmpuint(bench->decoder.unknown, ==, 0);
}

int main(int argc, char **argv)
{
	bench_init(&argc, &argv);
	ADD(kernel);
	ADD(kernel_names_at_one_address);
	ADD(unloaded_module);
	ADD(module_of_unknown_age_and_its_stubs);
	ADD(kernel_of_another_boot);
	ADD(deferred_chains);
	return g_test_run();
}
