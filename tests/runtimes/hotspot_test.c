// What becomes of a sample when the JVM changes before it is read.
#include "capture/runtimes/hotspot/spelling.h"
#include "tests/runtimes/small_jvm.h"

#define FIRST "lib.Util.step lib/Source.java:10, App.work Source.java:12; App.main Source.java:12; "
#define UNNAMED_LEAF "; App.main Source.java:12; "

static void start(struct small_jvm *small, const void *unused)
{
	*small = (struct small_jvm){ 0 };
	small_fill(small);
	small_attach(small);
}

static void stop(struct small_jvm *small, const void *unused)
{
	small_detach(small);
}

static void expect(struct small_jvm *small, uint64_t time, uint64_t read_at, const char *wanted)
{
	static struct trace_entry entries[TRACE_CAPACITY];
	static uint32_t epoch;
	struct trace trace = { entries };
	small->now = read_at;
	small_sample(small, time, AT_COMPILED + BLOB + CODE + 8, &trace);

	g_autoptr(Profile) profile = profile_new();
	struct output output = { profile, .epoch = ++epoch };
	g_autoptr(GString) text = g_string_new(NULL);
	for (uint32_t i = 0; i < trace.len; i++) {
		g_assert_cmpint(entries[i].realm, ==, REALM_NAMED);
		uint32_t frame = named_frames_row(small->host->names, entries[i].address, &output);
		for (uint32_t id = profile_frame(profile, frame)->location; id;) {
			const struct location *location = profile_location(profile, id);
			uint32_t name = profile_function(profile, location->function)->name;
			id = location->inlined_into;
			g_string_append_printf(text, "%s %s:%u%s", profile_string(profile, name),
					       profile_string(profile, location->file),
					       location->line, id ? ", " : "");
		}
		g_string_append(text, "; ");
	}
	g_assert_cmpstr(text->str, ==, wanted);
}

static void test_successor_of_seen_code(struct small_jvm *small, const void *unused)
{
	expect(small, 10, 20, FIRST);
	small_put_method(small, AT_WORK, "Other", "work", "step");
	small_put_code(small, 2);
	expect(small, 15, 30, FIRST);
	expect(small, 30, 40, UNNAMED_LEAF);
	expect(small, 50, 60,
	       "lib.Util.step lib/Source.java:10, Other.work Source.java:12; App.main "
	       "Source.java:12; ");
}

static void test_successor_that_was_not_called(struct small_jvm *small, const void *unused)
{
	small_put_method(small, AT_WORK, "App", "rest", "step");
	expect(small, 10, 20, "; ");
}

static void test_unloading(struct small_jvm *small, const void *unused)
{
	small->bytes[AT_UNLOADS]++;
	expect(small, 10, 20, "; ; ");
	expect(small, 30, 40, FIRST);
}

static void test_exit(struct small_jvm *small, const void *unused)
{
	expect(small, 10, 20, FIRST);
	small->has_exited = true;
	expect(small, 30, 40, FIRST);
}

/** As with --call-graph fp. A bare address would be looked up in the JVM's perf map. */
static void test_doubtful_address(struct small_jvm *small, const void *unused)
{
	struct trace_entry entry = { AT_COMPILED + BLOB + CODE + 8, REALM_USER };
	small->bytes[AT_UNLOADS]++;
	small->now = 20;
	runtime_host_begin(small->host, &(struct hosted_sample){ 1, 10, small->now });
	runtime_host_finish(small->host, &(struct trace){ &entry, 1 }, &(struct output){ 0 });
	g_assert_cmpint(entry.realm, ==, REALM_NAMED);
	g_assert_cmpuint(entry.address, ==, named_frames_unnamed(LANGUAGE_JAVA));
}

static void test_class_names(void)
{
	static const char *const pairs[][2] = {
		{ "a/B$$Lambda$14+0x0000000800c01000", "a/B$$Lambda" },
		{ "a/B$$Lambda$3", "a/B$$Lambda" },
		{ "a/B$$Lambda+0x00007f10", "a/B$$Lambda" },
		{ "LambdaForm$MH+0x800000001", "LambdaForm$MH" },
		{ "a/B$$Lambda$Inner", "a/B$$Lambda$Inner" },
		{ "a/B$1", "a/B$1" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
		g_autofree char *name = g_strdup(pairs[i][0]);
		hotspot_settle_class_name(name);
		g_assert_cmpstr(name, ==, pairs[i][1]);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
#define ADD(name) g_test_add("/hotspot/" #name, struct small_jvm, NULL, start, test_##name, stop)
	if (G_BYTE_ORDER == G_LITTLE_ENDIAN) {
		ADD(successor_of_seen_code);
		ADD(successor_that_was_not_called);
		ADD(unloading);
		ADD(exit);
		ADD(doubtful_address);
	}
	g_test_add_func("/hotspot/class_names", test_class_names);
	return g_test_run();
}
