// A slow writer keeps a reader from a table. The standard library's locking is inlined into both.
#include <mutex>
#include <pthread.h>
#include <shared_mutex>
#include <thread>
#include <unistd.h>

static std::shared_mutex table_lock;
static volatile unsigned long sink;

__attribute__((noinline)) void rewrite_table()
{
	{
		std::unique_lock lock(table_lock);
		usleep(40000);
	}
	sink = sink + 1;
}

__attribute__((noinline)) void read_table()
{
	std::shared_lock lock(table_lock);
	sink = sink + 1;
}

int main()
{
	std::thread([] {
		pthread_setname_np(pthread_self(), "reader");
		for (;; usleep(300))
			read_table();
	}).detach();
	for (int i = 0; i < 6; i++, usleep(5000))
		rewrite_table();
	_exit(0);
}
