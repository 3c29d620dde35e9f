// Two pairs of functions with the same code, and one function with two names.
#define SPIN(name, factor)                                                                         \
	__attribute__((noinline)) unsigned name(unsigned rounds)                                   \
	{                                                                                          \
		unsigned state = 1;                                                                \
		for (unsigned i = 0; i < rounds; i++)                                              \
			state = state * (factor) + (i ^ state >> 3);                               \
		return state;                                                                      \
	}

unsigned pack(unsigned rounds);
unsigned unpack(unsigned rounds);
unsigned original(unsigned rounds);
unsigned nickname(unsigned rounds) __attribute__((alias("original")));

// clang-format off
static SPIN(encode, 33)
static SPIN(decode, 33)
SPIN(pack, 65)
SPIN(unpack, 65)
SPIN(original, 129)
	// clang-format on

	int main(int argc, char **argv)
{
	unsigned rounds = 20000000U * argc;
	volatile unsigned sum = encode(rounds) + decode(rounds + 1) + pack(rounds) +
				unpack(rounds) + nickname(rounds);
	return sum & 0;
}
