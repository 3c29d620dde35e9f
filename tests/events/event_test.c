// Events are only parsed here, on made-up sysfs trees, so the tests hold on any machine.
#include "capture/events/event.h"

#include <glib/gstdio.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "capture/counting/estimate.h"
#include "tests/support/scratch.h"

#define DEVICES "bus/event_source/devices/"

static const char *const plain[] = {
	DEVICES "cpu/type 4",
	DEVICES "cpu/format/event config:0-7,32-35",
	DEVICES "cpu/format/umask config:8-15",
	DEVICES "cpu/format/inv config:23",
	DEVICES "cpu/format/ldlat config1:0-15",
	DEVICES "cpu/format/far config3:0-7",
	DEVICES "cpu/events/mem-loads event=0xcd,umask=0x1,ldlat=3",
	DEVICES "cpu/events/open-ended event=0x2,umask=?",
	DEVICES "power/type 9",
	DEVICES "power/cpumask 0,8",
	DEVICES "power/format/event config:0-7",
	DEVICES "power/events/energy-pkg event=0x02",
	DEVICES "power/events/energy-pkg.scale 2.5e-1",
	DEVICES "power/events/energy-pkg.unit Joules",
	DEVICES "power/events/ticks event=0x03",
	DEVICES "uncore_imc_0/type 20",
	DEVICES "uncore_imc_0/cpumask 0",
	DEVICES "uncore_imc_0/events/ticks config=5",
	DEVICES "uncore_imc_1/type 21",
	DEVICES "uncore_imc_1/cpumask 0",
	DEVICES "uncore_imc_1/events/ticks config=5",
	"kernel/tracing/events/sched/sched_switch/id 316",
	"kernel/tracing/events/sched/sched_wakeup/id 318",
	"kernel/tracing/events/sched/enable 0",
	"kernel/tracing/events/syscalls/sys_enter_read/id 700",
	NULL,
};

static const char *const hybrid[] = {
	DEVICES "cpu_atom/type 10",
	DEVICES "cpu_atom/cpus 4-7",
	DEVICES "cpu_atom/format/event config:0-7",
	DEVICES "cpu_atom/events/retiring event=0xc2",
	DEVICES "cpu_core/type 4",
	DEVICES "cpu_core/cpus 0-3",
	DEVICES "cpu_core/format/event config:0-7",
	DEVICES "cpu_core/events/retiring event=0x80",
	DEVICES "cpu_core/events/slots event=0x04",
	DEVICES "cpu_lowpower/type 11",
	DEVICES "cpu_lowpower/cpus ",
	NULL,
};

static const char *const big_little[] = {
	DEVICES "armv8_cortex_a53/type 8",
	DEVICES "armv8_cortex_a53/cpus 0-3",
	DEVICES "armv8_cortex_a53/format/event config:0-15",
	DEVICES "armv8_cortex_a53/events/cpu_cycles event=0x0011",
	DEVICES "armv8_cortex_a72/type 9",
	DEVICES "armv8_cortex_a72/cpus 4-5",
	DEVICES "armv8_cortex_a72/format/event config:0-15",
	DEVICES "armv8_cortex_a72/events/cpu_cycles event=0x0011",
	NULL,
};

/** @files are each a path, a space and the content. GLib removes the folder after each test. */
static void make_sysfs(const char *const *files)
{
	g_setenv("OPAR_SYSFS", scratch_folder(), true);
	for (; *files; files++) {
		g_auto(GStrv) file = g_strsplit(*files, " ", 2);
		g_autofree char *path = g_build_filename(scratch_folder(), file[0], NULL);
		g_autofree char *folder = g_path_get_dirname(path);
		g_autofree char *line = g_strconcat(file[1], "\n", NULL);
		g_mkdir_with_parents(folder, 0700);
		g_assert_true(g_file_set_contents_full(path, line, -1, 0, 0600, NULL));
	}
}

static struct kernel_event *parse(const char *text)
{
	g_autoptr(GError) error = NULL;
	struct kernel_event *event = kernel_event_parse(text, &error);
	g_assert_no_error(error);
	return event;
}

static void check(const char *text, const char *config)
{
	g_autoptr(KernelEvent) event = parse(text);
	g_assert_cmpstr(event->config, ==, config);
}

static void check_refused(const char *text, const char *words)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) events = kernel_event_list_new();
	g_assert_false(kernel_event_parse_list(events, text, &error));
	if (!strstr(error->message, words))
		g_error("%s: wanted '%s' in '%s'", text, words, error->message);
}

static void test_generic_and_raw(void)
{
	make_sysfs(plain);
	check("cycles", "type=0,config=0x0");
	check(" Branch-Instructions ", "type=0,config=0x4");
	check("faults", "type=1,config=0x2");
	check("LLC-store-misses", "type=3,config=0x10102");
	check("dTLB-prefetches", "type=3,config=0x203");
	check("r1a8", "type=4,config=0x1a8");
	check("r0x1a8", "type=4,config=0x1a8");
	check_refused("r11112222333344445", "unknown event");
	check_refused("cpu-clock/freq=200000/", "-F");
	check_refused("cycles/freq=99/u", "-F");
	check_refused("cpu-clock/call-graph=fp/", "no term 'call-graph=fp'");
	check_refused("cylces", "did you mean cycles");
	check_refused("sched_switch", "sched:sched_switch");
}

static void test_modifiers(void)
{
	make_sysfs(plain);
	check("cycles:u", "type=0,config=0x0,exclude_kernel=1");
	check("cycles:k:pp", "type=0,config=0x0,exclude_user=1,precise_ip=2");
	check("cycles:uk", "type=0,config=0x0");
	check("cycles:G", "type=0,config=0x0,exclude_host=1");
	check("cpu-clock:ppp", "type=1,config=0x0");
	check("cpu/event=1/u", "pmu=cpu,type=4,config=0x1,exclude_kernel=1");
	check("cpu/event=1/:u", "pmu=cpu,type=4,config=0x1,exclude_kernel=1");
	check_refused("cycles:pppp", "highest precision");
	check_refused("cycles:x", "modifiers");
	check_refused("context-switches:u", "only in kernel mode");

	g_autoptr(KernelEvent) event = parse("cycles/period=0x100,name=mine/k");
	g_assert_cmpstr(event->name, ==, "mine");
	g_assert_cmpuint(event->period, ==, 256);
	g_assert_true(event->wants_kernel);
}

static void test_fields(void)
{
	make_sysfs(plain);
	check("cpu/event=0x1c2,umask=3,inv/", "pmu=cpu,type=4,config=0x1008003c2");
	check("mem-loads", "pmu=cpu,type=4,config=0x1cd,config1=3");
	check("cpu/ldlat=32,mem-loads/", "pmu=cpu,type=4,config=0x1cd,config1=0x20");
	check("cpu/open-ended,umask=7/", "pmu=cpu,type=4,config=0x702");
	check_refused("cpu/open-ended/", "umask=?");
	check_refused("cpu/umask=256/", "only 8 bits");
	check_refused("cpu/umask=-1/", "needs a number");
	check_refused("cpu/far=1/", "config3");
	check_refused("cpu/colour=1/", "its fields: event, far, inv, ldlat, umask");
	check_refused("cpu/event=1", "PMU/TERMS/");
	check_refused("cpu/period=0/", "positive");
}

static void test_shared_units(void)
{
	make_sysfs(plain);
	g_autoptr(KernelEvent) energy = parse("power/energy-pkg/");
	g_assert_cmpstr(energy->unit, ==, "Joules");
	g_assert_cmpfloat(energy->scale, ==, 0.25);
	g_assert_true(energy->parts[0].shared);
	g_assert_true(event_part_covers(&energy->parts[0], 8));
	g_assert_false(event_part_covers(&energy->parts[0], 1));
	g_autoptr(GError) error = NULL;
	g_assert_false(kernel_event_settle(energy, EVENT_FOR_SAMPLING, &error));
	g_assert_error(error, OPAR_ERROR, ERROR_USAGE);

	check("imc/ticks/",
	      "pmu=uncore_imc_0,type=20,config=0x5 + pmu=uncore_imc_1,type=21,config=0x5");
	check("uncore_imc_1/ticks/", "pmu=uncore_imc_1,type=21,config=0x5");
	check_refused("ticks", "could be power/ticks/ or uncore_imc_0/ticks/");
	check_refused("power/energy-pkg.unit/", "no event or field");
}

static void test_hybrid(void)
{
	make_sysfs(hybrid);
	check("instructions",
	      "pmu=cpu_atom,type=0,config=0xa00000001 + pmu=cpu_core,type=0,config=0x400000001");
	check("LLC-loads",
	      "pmu=cpu_atom,type=3,config=0xa00000002 + pmu=cpu_core,type=3,config=0x400000002");
	check("r3c", "pmu=cpu_atom,type=10,config=0x3c + pmu=cpu_core,type=4,config=0x3c");
	check("cpu/event=0x3c/",
	      "pmu=cpu_atom,type=10,config=0x3c + pmu=cpu_core,type=4,config=0x3c");
	check("retiring", "pmu=cpu_atom,type=10,config=0xc2 + pmu=cpu_core,type=4,config=0x80");
	check("slots", "pmu=cpu_core,type=4,config=0x4");
	check("cpu_atom/cycles/", "pmu=cpu_atom,type=0,config=0xa00000000");
	check("task-clock", "type=1,config=0x1");

	g_autoptr(KernelEvent) cycles = parse("cycles:u");
	for (int cpu = 0; cpu < 8; cpu++) {
		g_assert_cmpint(event_part_covers(&cycles->parts[0], cpu), ==, cpu >= 4);
		g_assert_cmpint(event_part_covers(&cycles->parts[1], cpu), ==, cpu < 4);
	}
	g_assert_true(cycles->parts[0].attr.exclude_kernel && cycles->parts[1].attr.exclude_kernel);
}

static void test_big_little(void)
{
	make_sysfs(big_little);
	check("cycles",
	      "pmu=armv8_cortex_a53,type=8,config=0x11 + pmu=armv8_cortex_a72,type=9,config=0x11");
}

static void test_model(void)
{
#ifdef __x86_64__
	make_sysfs(plain);
	check("L2_RQSTS:MISS", "pmu=cpu,type=4,config=0x3f24");
	check("l2_rqsts.miss:u", "pmu=cpu,type=4,config=0x3f24,exclude_kernel=1");
	check("L2_RQSTS", "pmu=cpu,type=4,config=0xff24");
	check("skl::UOPS_ISSUED:ANY:c=1:i=1", "pmu=cpu,type=4,config=0x180010e");
	check_refused("L2_RQSTS:MISSS", "Its unit masks are DEMAND_DATA_RD_MISS, ");
	check_refused("L2_RQTS", "L2_RQSTS");
#else
	g_test_skip("libpfm4 has only this architecture's tables");
#endif
}

static void test_tracepoints_and_lists(void)
{
	make_sysfs(plain);
	g_autoptr(GPtrArray) events = kernel_event_list_new();
	g_assert_true(kernel_event_parse_list(
		events, "sched:*, cpu/event=1,umask=2/,syscalls:sys_enter_read:u", NULL));
	g_assert_cmpuint(events->len, ==, 4);
	const struct kernel_event *wakeup = events->pdata[1], *read = events->pdata[3];
	g_assert_cmpstr(wakeup->name, ==, "sched:sched_wakeup");
	g_assert_cmpstr(wakeup->config, ==, "type=2,config=0x13e");
	g_assert_true(wakeup->kernel_only && wakeup->by_period);
	g_assert_false(read->kernel_only);

	check_refused("sched:sched_swich", "did you mean sched:sched_switch");
	check_refused("block:*", "unknown event");
	check_refused("cycles,cycles", "given twice");
	check_refused("cycles,", "empty");
	check_refused("{cycles,branches}", "groups");
	g_autofree char *long_name = g_strnfill(LIMIT_EVENT_TEXT + 1, 'x');
	check_refused(long_name, "longer than");
}

static void test_scaling(void)
{
	struct count_estimate estimate = { 0 };
	g_assert_cmpfloat(estimate_result(&estimate), ==, 0);
	estimate_add(&estimate, (struct counter_value){ 0, 100, 0 });
	g_assert_true(isnan(estimate_result(&estimate)));

	// A busy CPU that was counted for a tenth of the time, and a quiet one all the time.
	estimate = (struct count_estimate){ 0 };
	estimate_add(&estimate, (struct counter_value){ 1000, 100, 10 });
	estimate_add(&estimate, (struct counter_value){ 5, 100, 100 });
	g_assert_cmpfloat(estimate_result(&estimate), ==, 10005);
	estimate_add(&estimate, (struct counter_value){ 0, 200, 0 });
	g_assert_cmpfloat(estimate_result(&estimate), ==, 20010);

	// A thread that spent 30% on one kind of core and 70% on the other was never multiplexed.
	estimate = (struct count_estimate){ 0 };
	estimate_add(&estimate, counter_value_join((struct counter_value){ 300, 100, 30 },
						   (struct counter_value){ 1400, 100, 70 }));
	g_assert_cmpfloat(estimate_result(&estimate), ==, 1700);
}

int main(int argc, char **argv)
{
	g_setenv("LIBPFM_FORCE_PMU", "skl", true);
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/event/generic-and-raw", test_generic_and_raw);
	g_test_add_func("/event/modifiers", test_modifiers);
	g_test_add_func("/event/fields", test_fields);
	g_test_add_func("/event/shared-units", test_shared_units);
	g_test_add_func("/event/hybrid", test_hybrid);
	g_test_add_func("/event/big-little", test_big_little);
	g_test_add_func("/event/model", test_model);
	g_test_add_func("/event/tracepoints-and-lists", test_tracepoints_and_lists);
	g_test_add_func("/event/scaling", test_scaling);
	return g_test_run();
}
