// Overloads with internal linkage, whose parameters gcc describes but does not mangle.
namespace space
{
struct Thing {
	int field;
};
template <typename T> struct Holder {
};
typedef struct {
	int field;
} Unnamed;
enum class Colour { red };
extern "C" void plain(int) {}
} // namespace space
using namespace space;
typedef const char *Text;

namespace
{
struct Hidden {
	Hidden(int) {}
	~Hidden() {}
	void get() {}
	void get() const {}
	void take(long) & {}
	void take(long) && {}
	void operator()(short) volatile {}
	static void make(Hidden *) {}
};
} // namespace

void add(int, int) {}
void add(double, double) {}
static void add() {}
static void add(const unsigned long, long long, unsigned short, signed char, bool) {}
static void add(Text, const Text *, const volatile void *, ...) {}
static void add(const Thing &, Thing &&, Holder<unsigned long>, Unnamed *, Colour) {}
static void add(char *(*)(int, Text), const int (&)[2][3], int[]) {}
static void add(int Thing::*, void (Thing::*)(int) const, decltype(nullptr)) {}
template <typename... T> static void each(T...) {}

int main()
{
	const int grid[2][3] = {};
	add(1, 1);
	add(1.0, 1.0);
	add();
	add(1, 1, 1, 1, true);
	add("", nullptr, grid, 1);
	add(Thing(), Thing(), {}, nullptr, Colour::red);
	add(nullptr, grid, nullptr);
	add(&Thing::field, nullptr, nullptr);
	each(1, 'c');
	plain(1);
	Hidden hidden(1);
	hidden.get();
	static_cast<const Hidden &>(hidden).get();
	hidden.take(1);
	Hidden(1).take(1);
	hidden(1);
	Hidden::make(&hidden);
}
