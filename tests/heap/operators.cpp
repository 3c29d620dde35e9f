// Every form of new keeps one block and deletes another. As a plug-in, it has the same entry.
#include <cstdint>
#include <cstdio>
#include <new>

#define FRAME extern "C" __attribute__((noinline))

template <int Megabytes, int Alignment = 8> struct alignas(Alignment) Block {
	char bytes[Megabytes * 1024000];
};

static void *volatile kept;
static volatile std::size_t too_much = SIZE_MAX / 4;
static int handled;

#define MAKER(name, make, unmake)                                                                  \
	FRAME void name()                                                                          \
	{                                                                                          \
		for (int i = 0; i < 3; i++) {                                                      \
			auto *block = make;                                                        \
			kept = block;                                                              \
			if (i < 2)                                                                 \
				unmake block;                                                      \
		}                                                                                  \
	}
using Aligned = Block<4, 4096>;
MAKER(by_new, new Block<1>, delete)
MAKER(by_array, new char[2 * 1024000], delete[])
MAKER(by_nothrow, new (std::nothrow) Block<3>, delete)
MAKER(by_aligned, new Aligned, delete)

FRAME int run_operators()
{
	std::set_new_handler([] {
		handled++;
		std::set_new_handler(nullptr);
	});
	try {
		kept = new char[too_much];
	} catch (const std::bad_alloc &) {
		std::printf("caught after %d handler\n", handled);
	}
	by_new();
	by_array();
	by_nothrow();
	by_aligned();
	return reinterpret_cast<std::uintptr_t>(kept) % 4096 || new (std::nothrow) char[too_much];
}

int main()
{
	return run_operators();
}
