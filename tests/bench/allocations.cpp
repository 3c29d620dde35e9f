// Usage: allocations index|pairs ROUNDS [wait]. Each round makes about 100,000 allocations.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string>
#include <vector>

static void *volatile kept;

// Small strings, vectors and nodes, as a parser or a cache has them.
static void build_index()
{
	std::map<std::string, std::vector<std::string>> index;
	for (unsigned i = 0; i < 25000; i++) {
		std::string word =
			"a word that is too long to be inline " + std::to_string(i * 7919 % 9973);
		index[word].push_back(word + word);
	}
	kept = &index;
}

// The worst case: nothing but the allocator's fastest path.
static void make_pairs()
{
	for (unsigned i = 0; i < 100000; i++)
		std::free(kept = std::malloc(16 + i % 8 * 16));
}

int main(int argc, char **argv)
{
	if (argc > 3)
		std::getchar();
	std::clock_t start = std::clock();
	for (int round = std::atoi(argv[2]); round; round--)
		*argv[1] == 'i' ? build_index() : make_pairs();
	std::printf("%f s\n", double(std::clock() - start) / CLOCKS_PER_SEC);
}
