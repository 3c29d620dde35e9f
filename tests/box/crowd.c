// Usage: crowd threads N     N threads sleep, and a last one spins until it is killed
//        crowd libraries N   loads ./0.so and so on, and then calls plugin_work() in each
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *sleep_on(void *nothing)
{
	pause();
	return nothing;
}

static void *last_thread(void *nothing)
{
	pthread_setname_np(pthread_self(), "straggler");
	fclose(fopen("ready", "w"));
	for (volatile int is_running = 1; is_running;)
		continue;
	return nothing;
}

static int run_threads(int count)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	pthread_t thread;
	for (int i = 0; i <= count; i++)
		if (pthread_create(&thread, &small, i < count ? sleep_on : last_thread, NULL))
			return 1;
	return pthread_join(thread, NULL);
}

static int run_libraries(int count)
{
	void (**work)(void) = calloc(count, sizeof(*work));
	for (int i = 0; i < count; i++) {
		char name[32];
		snprintf(name, sizeof(name), "./%d.so", i);
		work[i] = (void (*)(void))dlsym(dlopen(name, RTLD_NOW), "plugin_work");
	}
	for (int i = 0; i < count; i++)
		work[i]();
	free(work);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	int count = (int)strtol(argv[2], NULL, 10);
	return strcmp(argv[1], "threads") != 0 ? run_libraries(count) : run_threads(count);
}
