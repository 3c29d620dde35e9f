// Each function that main() calls leaves by a jump. With -DLIBRARY, it is the library's half.
#define APART __attribute__((noinline))
extern volatile long sink;
void service(long turns);

#ifdef LIBRARY
APART static void grind(long turns)
{
	while (turns--)
		sink++;
}

void service(long turns)
{
	grind(turns + sink % 2);
}
#else
volatile long sink;

APART void work(long turns)
{
	while (turns--)
		sink++;
}

#define PASSES_ON(name, next, step)                                                                \
	APART void name(long turns)                                                                \
	{                                                                                          \
		sink += (step);                                                                    \
		next(turns);                                                                       \
	}
PASSES_ON(parse, work, 1)
PASSES_ON(decode, work, 2)
PASSES_ON(handle, decode, 3)
PASSES_ON(left, work, 4)
PASSES_ON(right, work, 5)
PASSES_ON(after_switch, work, 6)
PASSES_ON(unseen, work, 7)
PASSES_ON(decoy, work, 8)
PASSES_ON(request, service, 9)

APART void either(long turns)
{
	if (sink & 64)
		left(turns);
	else
		right(turns);
}

APART void switches(long turns)
{
	switch (sink & 7) {
	case 0:
		sink *= 3;
		break;
	case 1:
		sink ^= 77;
		break;
	case 2:
		sink /= 5;
		break;
	case 3:
		sink <<= 1;
		break;
	case 4:
		sink -= turns;
		break;
	case 5:
		sink |= turns;
		break;
	}
	after_switch(turns);
}

void (*volatile pointer)(long) = unseen;

APART void dispatch(long turns)
{
	if (turns < 0)
		decoy(turns);
	else
		pointer(turns);
}

int main(void)
{
	for (int i = 0; i < 20; i++) {
		long turns = 2000000 + i;
		parse(turns);
		handle(turns);
		either(turns);
		switches(turns);
		dispatch(turns);
		request(turns);
	}
	return 0;
}
#endif
