// Keeps a compiler busy for a few seconds.
#include <map>
#include <regex>
#include <string>

int count_words(const std::string &text, std::map<std::string, int> &counts)
{
	const std::regex word("[a-z]+");
	for (std::sregex_iterator at(text.begin(), text.end(), word), end; at != end; ++at)
		counts[at->str()]++;
	return counts.size();
}
