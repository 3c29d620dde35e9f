// Looks a path up as a process would whose root is some folder, without ever leaving that folder.
#pragma once

enum link_rule {
	LINKS_FOLLOWED, // but never the magic ones of /proc
	LINKS_NOT_LAST, // a link at the path's end is itself the result
	LINKS_REFUSED,
};

/** Returns an O_PATH descriptor, or -1 and errno. A relative @path starts at @root too. */
int in_root_open(int root, const char *path, enum link_rule rule);

/** The same without openat2, which came with Linux 5.6. It refuses every link of /proc. */
int in_root_walk(int root, const char *path, enum link_rule rule);
