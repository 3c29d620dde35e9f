// Threads that spend their time in the standard library, while main waits.
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <thread>
#include <vector>

static volatile long sink;

__attribute__((noinline)) static void count_words(int round)
{
	std::map<std::string, long> table;
	for (int i = 0; i < 20000; i++)
		table["key" + std::to_string((round + i * 7919L) % 5000)]++; // hottest
	sink = table.size();
}

__attribute__((noinline)) static void rank_scores(int round)
{
	std::vector<int> scores(4000);
	for (size_t i = 0; i < scores.size(); i++)
		scores[i] = (round + i * 7919) % 10007;
	std::sort(scores.begin(), scores.end(), [](int a, int b) { return a > b; });
	sink = scores[0];
}

__attribute__((noinline)) static void route(const std::regex &pattern)
{
	for (int i = 0; i < 300; i++)
		sink = std::regex_match("/users/12345/posts", pattern);
}

static void serve()
{
	std::regex pattern("/users/([0-9]+)/(.*)");
	for (int round = 0; round < 50; round++) {
		count_words(round);
		rank_scores(round);
		route(pattern);
	}
}

int main()
{
	std::thread first(serve), second(serve);
	first.join();
	second.join();
}
