#include "formats/in/unread.h"

#include "base/error.h"

#define BY_PPROF "convert it with `pprof -proto PROGRAM FILE >profile.pb.gz`"
#define AS_FOLDED "have its profiler write folded stacks or pprof instead"

// Folded stacks can start with any word, so a signature takes more than one.
static const struct {
	const char *start; // a regular expression over bytes
	const char *name, *way_out;
} formats[] = {
	// The words 0, 3 and 0, of either size and byte order.
	{ "\\0{4}\\x03\\0{7}|\\0{7}\\x03\\0{4}|\\0{8}\\x03\\0{15}|\\0{15}\\x03\\0{8}",
	  "a legacy pprof CPU profile", BY_PPROF },
	{ "heap profile: +\\d+: |--- (heapz|growthz|contentionz|threadz) |"
	  "--- (contention:|mutex:|symbol)\\r?\\n|\\w+ profile: total \\d+\\r?\\n",
	  "a legacy pprof profile in text", BY_PPROF },
	{ "heap_v2/\\d+\\r?\\n", "a jemalloc heap profile",
	  "convert it with `jeprof --collapsed PROGRAM FILE >stacks.folded`" },
	{ "v [0-9a-f]{5,6}( \\d)?\\n[xXI] ", "a heaptrack recording",
	  "convert it with `heaptrack_print FILE -F stacks.folded`" },
	{ "# ========\\r?\\n# captured on|(#.*\\n)*+[^;\\n]{1,40} \\d+(/\\d+)? +(\\[\\d+\\] +)?"
	  "\\d+\\.\\d{6,9}: ",
	  "the text of `perf script` or `perf report`", "name the perf.data itself" },
	{ "(#.*\\n)*# Samples: \\S+ +of event", "the text of `perf report`",
	  "name the perf.data itself" },
	{ "DTiJ[\\0-\\2]|JiTD[\\0-\\2]", "a jitdump", "name the perf.data that goes with it" },
	{ "Attach(ing|ed) \\d+ probes?(\\.\\.\\.)?\\r?\\n|\\s*@\\w*\\[\\r?\\n",
	  "the output of bpftrace",
	  "convert it with FlameGraph's `stackcollapse-bpftrace.pl FILE >stacks.folded`" },
	{ "FLR\\0", "a Java Flight Recorder file",
	  "convert it with async-profiler's `jfrconv -o collapsed FILE stacks.folded`" },
	{ "[\\xfb{][\\xa9)]\\x03", "a profile of Python's cProfile",
	  "convert it with `pyprof2calltree -i FILE -o profile.callgrind`" },
	{ "NYTProf \\d+ \\d+\\n[#:]", "a Devel::NYTProf profile",
	  "convert it with `nytprofcalls FILE >stacks.folded`" },
	{ "go 1\\.\\d+ trace\\0", "a Go execution trace",
	  "take a profile from it with `go tool trace -pprof=sync FILE >profile.pb.gz`" },
	{ "\\s*\\{\\s*\"nodes\"\\s*:|v8-version,\\d", "a V8 profile",
	  "record the program with `opar record -- node --perf-basic-prof`" },
	{ "\\s*\\{[\\s\\S]{0,200}speedscope\\.app/", "a speedscope profile", AS_FOLDED },
	{ "\\s*\\{\\s*\"meta\"\\s*:", "a Firefox Profiler file", AS_FOLDED },
	{ "\\s*\\{[\\s\\S]{0,200}\"traceEvents\"", "a Chrome trace", AS_FOLDED },
	{ "\\s*\\{\\s*\"dhatFileVersion\"", "a DHAT profile",
	  "use `valgrind --tool=massif` or `valgrind --xtree-memory=full`" },
	{ "==\\d+== \\w+, an? ", "Valgrind's log",
	  "name the tool's output file, or run it with `--xml=yes --xml-file=FILE`" },
	{ "-{80}\\r?\\nCommand: .*\\nMassif arguments:", "the text of ms_print",
	  "name the massif.out file itself" },
	{ "Flat profile:\\r?\\n", "the text of gprof", "name the gmon.out itself, with --program" },
	{ "(adcg|oncg|gcda|gcno)[^\\0]{4}[\\s\\S]{0,16}\\0| +-: "
	  "+0:Source:|(TN:\\w*\\r?\\n)?SF:.*\\n[A-Z]+:",
	  "coverage data of gcov or lcov", "use the output of `gcov --json-format NAME.gcda`" },
	{ "\\x81[rR]forpl\\xff|\\xfflprofi\\x81", "LLVM's coverage data",
	  "build with GCC's --coverage, and use `gcov --json-format`" },
	{ "\\x7fELF", "a program, library or core file",
	  "profile a program with `opar record -- PROGRAM`" },
};

bool unread_refuse(const struct input *input, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		g_autoptr(GRegex) regex =
			g_regex_new(formats[i].start, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
		if (g_regex_match_full(regex, input->head, (gssize)input->head_size, 0, 0, NULL,
				       NULL))
			return fail(error, ERROR_UNSUPPORTED,
				    "%s is %s, which opar does not read; %s", input->name,
				    formats[i].name, formats[i].way_out);
	}
	return true;
}
