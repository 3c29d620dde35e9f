// The walk must give what openat2 gives, and nothing from outside its root.
#include "base/os/in_root.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/file.h"
#include "tests/support/scratch.h"

static const char *const links[][2] = {
	{ "up", "../../.." }, { "absolute", "/dir/file" }, { "dir/back", ".." },
	{ "loop", "loop" },   { "out", "../secret" },	   { "deep", "dir/sub" },
	{ "slash", "file/" }, { "dir/top", "/" },	   { "broken", "nothing" },
};

static int make_root(void)
{
	AUTO_CLOSE int outside = open(scratch_folder(), O_PATH);
	g_assert_false(mknodat(outside, "secret", S_IFREG | 0644, 0) ||
		       mkdirat(outside, "root", 0755));
	int root = openat(outside, "root", O_PATH);
	g_assert_false(mkdirat(root, "dir", 0755) || mkdirat(root, "dir/sub", 0755) ||
		       mknodat(root, "file", S_IFREG | 0644, 0) ||
		       mknodat(root, "dir/file", S_IFREG | 0644, 0));
	for (unsigned i = 0; i < G_N_ELEMENTS(links); i++)
		g_assert_false(symlinkat(links[i][1], root, links[i][0]));
	return root;
}

/** The inode, or minus the error number. */
static int64_t outcome(int opened)
{
	AUTO_CLOSE int fd = opened;
	struct stat info;
	return fd < 0 || fstat(fd, &info) ? -errno : (int64_t)info.st_ino;
}

static void expect(int root, const char *path, enum link_rule rule, int64_t wanted)
{
	g_assert_cmpint(outcome(in_root_walk(root, path, rule)), ==, wanted);
}

static void test_stays_inside(void)
{
	AUTO_CLOSE int root = make_root();
	int64_t inner = outcome(openat(root, "dir/file", O_PATH));
	expect(root, "../secret", LINKS_FOLLOWED, -ENOENT);
	expect(root, "out", LINKS_FOLLOWED, -ENOENT);
	expect(root, "up/../dir/file", LINKS_FOLLOWED, inner);
	expect(root, "absolute", LINKS_FOLLOWED, inner);
	expect(root, "deep/../file", LINKS_NOT_LAST, inner);
	expect(root, "deep/../file", LINKS_REFUSED, -ELOOP);
	expect(root, "loop", LINKS_FOLLOWED, -ELOOP);
}

static void test_refuses_magic_links(void)
{
	g_autofree char *own = g_strdup_printf("/proc/%d", getpid());
	AUTO_CLOSE int root = open(own, O_PATH);
	g_assert_cmpint(outcome(in_root_walk(root, "status", LINKS_FOLLOWED)), >, 0);
	expect(root, "exe", LINKS_FOLLOWED, -ELOOP);
	expect(root, "root/etc", LINKS_FOLLOWED, -ELOOP);
	expect(root, "cwd/.", LINKS_NOT_LAST, -ELOOP);
}

static void test_agrees_with_kernel(void)
{
	static const char *const names[] = { "",      ".",	"..",	  "dir",     "sub",  "file",
					     "up",    "back",	"loop",	  "out",     "deep", "top",
					     "slash", "broken", "secret", "absolute" };
	AUTO_CLOSE int root = make_root();
	const unsigned count = G_N_ELEMENTS(names);
	for (unsigned i = 0; i < count * count * count; i++) {
		g_autofree char *path =
			g_strjoin("/", names[i % count], names[i / count % count],
				  i < count * count ? NULL : names[i / count / count], NULL);
		for (enum link_rule rule = 0; rule <= LINKS_REFUSED; rule++)
			expect(root, path, rule, outcome(in_root_open(root, path, rule)));
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/in_root/stays_inside", test_stays_inside);
	g_test_add_func("/in_root/refuses_magic_links", test_refuses_magic_links);
	g_test_add_func("/in_root/agrees_with_kernel", test_agrees_with_kernel);
	return g_test_run();
}
