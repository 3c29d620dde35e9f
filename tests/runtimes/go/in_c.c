// The C side of with_c.go.
#include <pthread.h>
#include <stddef.h>

void inGo(void);
void spin(void);
void spin_without_frame_pointer(void);
void call_back(void);
void call_back_from_thread(void);

static volatile long sum;

void spin(void)
{
	for (long i = 0; i < 1000000; i++)
		sum += i;
}

/** Uses the register for something else, as optimized code does, so the kernel's chain ends. */
__attribute__((optimize("omit-frame-pointer"))) void spin_without_frame_pointer(void)
{
#ifdef __x86_64__
	for (long i = 0; i < 1000000; i++)
		__asm__ volatile("xor %%ebp, %%ebp; incq %0" : "+m"(sum) : : "rbp");
#else
	spin();
#endif
}

void call_back(void)
{
	inGo();
	sum++;
}

static void *thread_main(void *unused)
{
	call_back();
	return NULL;
}

void call_back_from_thread(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, thread_main, NULL) == 0)
		pthread_join(thread, NULL);
}
