// The program that `make demo` profiles: three ways to count primes, at very different costs.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define LIMIT 3000000

static inline bool is_prime(unsigned number)
{
	for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

__attribute__((noinline)) static unsigned count_by_division(void)
{
	unsigned count = 0;
	for (unsigned number = 2; number < LIMIT; number++)
		count += is_prime(number);
	return count;
}

__attribute__((noinline)) static unsigned count_by_sieve(void)
{
	static bool crossed[LIMIT];
	unsigned count = 0;
	for (unsigned number = 2; number < LIMIT; number++) {
		count += !crossed[number];
		for (unsigned multiple = 2 * number; multiple < LIMIT; multiple += number)
			crossed[multiple] = true;
	}
	return count;
}

static int compare_numbers(const void *left, const void *right)
{
	unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;
	return (a > b) - (a < b);
}

// Sundaram's method: an odd number 2n + 1 is prime unless n is i + j + 2ij.
__attribute__((noinline)) static unsigned count_by_sorting(void)
{
	static unsigned excluded[2 * LIMIT];
	unsigned nr_excluded = 0, count = LIMIT / 2;
	for (unsigned i = 1; 2 * i * (i + 1) < LIMIT / 2; i++)
		for (unsigned j = i; i + j + 2 * i * j < LIMIT / 2; j++)
			excluded[nr_excluded++] = i + j + 2 * i * j;
	qsort(excluded, nr_excluded, sizeof(*excluded), compare_numbers);
	for (unsigned i = 0; i < nr_excluded; i++)
		count -= i == 0 || excluded[i] != excluded[i - 1];
	return count;
}

int main(void)
{
	printf("primes below %d: %u by division\n", LIMIT, count_by_division());
	printf("primes below %d: %u by sieve\n", LIMIT, count_by_sieve());
	printf("primes below %d: %u by sorting\n", LIMIT, count_by_sorting());
	return 0;
}
