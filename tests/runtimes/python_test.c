// Python's parts that need no Python: which commands run it, outlines, and the order of frames.
#include "capture/runtimes/python/command.h"
#include "capture/runtimes/python/outline.h"
#include "capture/runtimes/python/weave.h"
#include "tests/support/scratch.h"

static void test_commands(void)
{
	static const struct {
		bool runs_python;
		const char *command, *script;
	} cases[] = {
		{ true, "python3 a.py" },
		{ true, "venv/bin/python a.py" },
		{ true, "env -u HOME A=1 nice -n 5 timeout 9s /opt/bin/python3.13" },
		{ true, "sh -ec 'cd /srv && exec python -m app'" },
		{ true, "sh -c 'exec \"$@\"' sh python3" },
		{ true, "uv run app.py" },
		{ true, "SCRIPT", "#!/usr/bin/python3 -u\nprint()" },
		{ true, "SCRIPT", "#!/usr/bin/env -S python3 -u\r\nprint()\r\n" },
		{ true, "SCRIPT",
		  "#!/bin/sh\n# \xff\nexec \"$(dirname \"$0\")/venv/bin/python\" \"$@\"" },
		{ true, "SCRIPT",
		  "#!/usr/bin/env bash\nif true; then\n\tA=1 \\\n python3.9 x; fi" },
		{ true, "SCRIPT", "#!/bin/sh\n\"${PYTHON:-python3}\" x" },
		{ true, "SCRIPT", "#!/bin/sh\nexec \"$PYTHON\" x" },
		{ true, "bash -o pipefail SCRIPT", ". venv/bin/activate\nserve" },
		{ true, "sh -c 'true | SCRIPT'", "#!/usr/bin/python3" },
		{ true, "make -j 2 -f SCRIPT",
		  ".PHONY: run\nA := b:c\nrun: lib\n\t@python3 a.py\n" },
		{ true, "make -fSCRIPT check",
		  "PY ?= venv/bin/python\nall:\n\tcc\ncheck: all t\ns t:\n\tcc\n\n\t-$(PY) -m "
		  "pytest" },
		{ true, "make --file=SCRIPT", "all:\n\t$(PYTHON) a.py" },
		{ true, "unshare -r /usr/bin/python3 a.py" },
		{ false, "make -f SCRIPT", "all: table\n\t./a.out\ntable:\n\tpython3 a.py\n" },
		{ false, "make -f SCRIPT a", "a: b\nb: a\nc:\n\tpython3" },
		{ false, "make -f" },
		{ false, "unshare -r ls /usr/lib/python3/" },
		{ false, "true python3" },
		{ false, "env true python3" },
		{ false, "sh -c 'echo python3; true # ; python3'" },
		{ false, "SCRIPT", "#!/usr/bin/perl\npython3" },
		{ false, "SCRIPT", "#!/bin/sh\n# python3\ncat /usr/bin/python3" },
		{ false, "SCRIPT", "#!/bin/sh\nSCRIPT; SCRIPT; SCRIPT" },
		{ false, "SCRIPT", "#!SCRIPT" },
	};
	g_autofree char *path = g_build_filename(scratch_folder(), "script", NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GString) script = g_string_new(cases[i].script);
		g_autoptr(GString) command = g_string_new(cases[i].command);
		g_string_replace(script, "SCRIPT", path, 0);
		g_string_replace(command, "SCRIPT", path, 0);
		g_assert_true(g_file_set_contents_full(path, script->str, -1,
						       G_FILE_SET_CONTENTS_CONSISTENT, 0700, NULL));
		g_auto(GStrv) words = NULL;
		g_assert_true(g_shell_parse_argv(command->str, NULL, &words, NULL));
		if (command_runs_python(words) != cases[i].runs_python)
			g_error("misjudged %s: %s", command->str, script->str);
	}
}

static void assert_name(struct outline *outline, const char *name, uint32_t line,
			const char *wanted)
{
	g_autoptr(GString) text = g_string_new(name);
	outline_qualify(outline, text, line);
	g_assert_cmpstr(text->str, ==, wanted);
}

static void test_outline(void)
{
	static const char text[] = "\xef\xbb\xbf"
				   "class A:\r\n"
				   "\t@wrap(lambda: 1)\r"
				   "\tasync def f(self, x=')'):\n"
				   "\t\t'''\nclass B:\n\\''''\n"
				   "# class C:\n"
				   "\t\tdef g(): return [x for x in y]\n"
				   "\t\treturn lambda: 1\n";
	struct outline *outline = outline_new(text, sizeof(text) - 1);
	assert_name(outline, "<module>", 1, "<module>");
	assert_name(outline, "<lambda>", 2, "A.<lambda>");
	assert_name(outline, "f", 2, "A.f");
	assert_name(outline, "<listcomp>", 8, "A.f.<locals>.g.<locals>.<listcomp>");
	assert_name(outline, "<lambda>", 9, "A.f.<locals>.<lambda>");
	// As if the file had been edited since it was imported.
	assert_name(outline, "h", 2, "h");
	assert_name(outline, "g", 9, "g");
	assert_name(outline, "<lambda>", 9, "<lambda>");
	assert_name(outline, "g", 8, "A.f.<locals>.g");
	outline_free(outline);
}

/**
 * All are innermost first. In @native, L is the loop. In @python, a capital is an entry. A last ~
 * marks a stack that is cut, and _ a gap.
 */
static void assert_woven(const char *native, const char *python, const char *wanted)
{
	const struct python_interpreter interpreter = { .loop = { { 'L', 'L' + 1 } },
							.nr_parts = 1 };
	g_autofree struct trace_entry *entries = g_new(struct trace_entry, TRACE_CAPACITY);
	struct trace trace = { entries, .root = strchr(native, '~') ? FRAME_TRUNCATED : 0 };
	for (; *native && *native != '~'; native++)
		trace_add(&trace, *native, REALM_USER, false);
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct python_frame));
	struct python_stack stack = { frames, .root = strchr(python, '~') ? FRAME_TRUNCATED : 0 };
	for (; *python && *python != '~'; python++) {
		struct python_frame frame = { *python, g_ascii_isupper(*python) };
		g_array_append_val(frames, frame);
		stack.nr_entries += frame.is_entry;
	}
	python_weave(&(struct python_loop){ &interpreter }, &stack, &trace);
	g_autoptr(GString) got = g_string_new(NULL);
	for (uint32_t i = 0; i < trace.len; i++)
		g_string_append_c(got, (char)(entries[i].address ?: '_'));
	g_string_append(got, trace.root ? "~" : "");
	g_assert_cmpstr(got->str, ==, wanted);
}

static void test_weave(void)
{
	assert_woven("1L2L3", "aBcD", "1LaB2LcD3");
	assert_woven("L2L3", "aB", "L2LaB3");	   // a call that has just begun
	assert_woven("12L3L4", "aB", "12LaB3L4");  // a greenlet
	assert_woven("1L2L3", "ABC", "1LAB2LC3");  // an exception is thrown into a generator
	assert_woven("1L2L3", "aBc~", "1LaB2Lc~"); // too deep in Python
	assert_woven("1L2~", "aBcD", "1LaB2_cD~"); // too deep in C
	assert_woven("12", "aB", "12_aB~");	   // the loop was not recognized
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/python/commands", test_commands);
	g_test_add_func("/python/outline", test_outline);
	g_test_add_func("/python/weave", test_weave);
	return g_test_run();
}
