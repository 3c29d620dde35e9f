// The order of records, and the processes, threads and mappings that they describe.
#include "capture/unwind/code_file.h"
#include "tests/convert/bench.h"

static void test_order(struct bench *bench, const void *unused)
{
	send_sample(bench, 1, 30, 0x2010);
	send_sample(bench, 1, 31, 0x3010);
	send_sample(bench, 1, 10, 0x2010);
	send_mapping(bench, 1, 20, (struct range){ 0x2000, 0x3000, 0x500 }, "/lib");
	g_assert_cmpint(bench->pinned_files, ==, 2);
	converter_advance(bench->converter, START + 15 * US);
	expect(bench, "10 init /init+1010|");
	finish(bench, "10 init /init+1010|30 init /lib+510|31 init /init+2010|");
}

/** Its records are single addresses. */
static void decode_address(struct decoder *decoder, const struct packed_record *record,
			   struct task_event *event, struct trace *trace)
{
	static const struct event_value value = { CPU_EVENT, 1 };
	*event = (struct task_event){
		TASK_SAMPLE, 1, 1, 0, record->time, .sample = { &value, 1, .cut_length = 10 }
	};
	trace_add(trace, *(const uint64_t *)record->bytes, REALM_USER, false);
}

static void test_second_decoder(struct bench *bench, const void *unused)
{
	static const uint64_t address = 0x2010;
	struct decoder decoder = { decode_address };
	g_autoptr(GBytes) owner = g_bytes_new_static(&address, sizeof(address));
	for (uint64_t time = START + 10 * US; time <= START + 30 * US; time += 20 * US)
		converter_add_record(bench->converter,
				     &(struct packed_record){ &decoder, (const uint8_t *)&address,
							      owner, time, sizeof(address) },
				     &(struct task_event){ TASK_SAMPLE, .time = time });
	send_mapping(bench, 1, 20, (struct range){ 0x2000, 0x3000, 0x500 }, "/lib");
	finish(bench, "10 init /init+1010|30 init /lib+510|");
}

static void test_fork_and_exec(struct bench *bench, const void *unused)
{
	send_task(bench, PERF_RECORD_FORK, 2, 2, 1);
	send_mapping(bench, 1, 2, (struct range){ 0x1000, 0x2000 }, "/later");
	send_sample(bench, 2, 3, 0x1010);
	send_name(bench, 2, 4, "cc", PERF_RECORD_MISC_COMM_EXEC);
	send_sample(bench, 2, 5, 0x1010);
	send_mapping(bench, 2, 6, (struct range){ 0x1000, 0x2000 }, "/cc");
	send_name(bench, 2, 7, "worker", 0);
	send_task(bench, PERF_RECORD_EXIT, 2, 2, 8);
	send_sample(bench, 2, 9, 0x1010);
	send_task(bench, PERF_RECORD_FORK, 2, 2, 10);
	send_sample(bench, 2, 11, 0x1010);
	finish(bench, "3 init /init+10|5 cc ?|9 worker /cc+10|11 init /later+10|");
	g_assert_cmpuint(profile_len(bench->profile, TABLE_PROCESS), ==, 1 + 3);
	const struct process *compiler = profile_process(bench->profile, 2);
	g_assert_cmpuint(compiler->generation, ==, 1);
	g_assert_cmpuint(compiler->executable, !=, 0);
}

static void test_process_outlives_main_thread(struct bench *bench, const void *unused)
{
	send_task(bench, PERF_RECORD_FORK, 1, 5, 1);
	send_task(bench, PERF_RECORD_EXIT, 1, 1, 2);
	converter_advance(bench->converter, START + 9000000 * (uint64_t)US);
	send_sample(bench, 1, 9000001, 0x1010);
	finish(bench, "9000001 init /init+10|");
}

static void test_stray_return_address(struct bench *bench, const void *unused)
{
	send_chain(bench, CPU_EVENT, 1, 1, USER, 0x1010, 0x5ec2e7);
	finish(bench, "1 init /init+10 failed|");
}

static void test_path_of_any_bytes(struct bench *bench, const void *unused)
{
	send_mapping(bench, 1, 1, (struct range){ 0x1000, 0x2000 }, "/jit-\xf0");
	send_sample(bench, 1, 2, 0x1010);
	finish(bench, "2 init /jit-\xf0+10|");
}

static void test_churn(struct bench *bench, const void *unused)
{
	for (int pid = 2; pid < 5000; pid++) {
		g_autofree char *path = g_strdup_printf("/program%d", pid);
		send_task(bench, PERF_RECORD_FORK, pid, pid, pid);
		send_name(bench, pid, pid, "brief", PERF_RECORD_MISC_COMM_EXEC);
		send_mapping(bench, pid, pid, (struct range){ 0x1000, 0x2000 }, path);
		send_task(bench, PERF_RECORD_EXIT, pid, pid, pid);
		converter_advance(bench->converter, START + pid * US);
		g_assert_cmpint(bench->pinned_processes, <, 200);
		g_assert_cmpint(bench->pinned_files, <, 200 + LIMIT_IDLE_FILES);
	}
	g_assert_cmpint(bench->objects_added, ==, 0);
	send_task(bench, PERF_RECORD_FORK, 9999, 9999, 9999);
	send_mapping(bench, 9999, 9999, (struct range){ 0x1000, 0x2000 }, "/still-queued");
}

static void test_fresh_profile(struct bench *bench, const void *unused)
{
	for (int page = 1; page <= 2; page++) {
		send_sample(bench, 1, 5, 0x1010);
		send_sample(bench, 1, 5, 0x1020);
		finish(bench, "5 init /init+10|5 init /init+20|");
		g_assert_cmpint(bench->objects_added, ==, page);
		turn_page(bench);
	}
}

int main(int argc, char **argv)
{
	bench_init(&argc, &argv);
	ADD(order);
	ADD(second_decoder);
	ADD(fork_and_exec);
	ADD(process_outlives_main_thread);
	ADD(stray_return_address);
	ADD(path_of_any_bytes);
	ADD(churn);
	ADD(fresh_profile);
	return g_test_run();
}
