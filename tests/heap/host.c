// Runs subject.c as a plug-in that looks in its own libraries first.
#include <dlfcn.h>

int main(int argc, char **argv)
{
	void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND);
	return ((int (*)(int, char **))dlsym(plugin, "main"))(argc - 1, argv + 1);
}
