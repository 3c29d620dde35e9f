// The kinds of C++ function whose names are hard: internal, local, templated and inlined.
volatile unsigned sink;
#define OUT_OF_LINE __attribute__((noinline))
#define INLINED __attribute__((always_inline))

namespace geometry
{
template <typename T> struct Box {
	T side;
	INLINED T area() const
	{
		sink = side;
		return side * sink;
	}
	OUT_OF_LINE T volume() const
	{
		return area() * sink;
	}
};

namespace
{
struct Hidden {
	static inline INLINED unsigned both_ways(unsigned value)
	{
		sink = value;
		return value * sink;
	}
};
} // namespace

static OUT_OF_LINE unsigned internal(unsigned value)
{
	auto twice = [](unsigned x) OUT_OF_LINE { return sink = x * sink; };
	auto thrice = [](unsigned x) OUT_OF_LINE { return sink = x * sink * sink; };
	return twice(value) + thrice(value) + Hidden::both_ways(value);
}
} // namespace geometry

unsigned (*volatile pointer)(unsigned) = geometry::Hidden::both_ways;

int main()
{
	return geometry::Box<unsigned>{ sink }.volume() + geometry::internal(sink);
}
