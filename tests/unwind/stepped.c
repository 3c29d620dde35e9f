// For step_through: frames of many shapes. With WITH_GMP or WITH_OPENSSL, those libraries' assembly
// instead. The argument is how many rounds to make.
#include <alloca.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static volatile long sink;

#if defined(WITH_GMP)
#include <gmp.h>

static mpz_t a, b, c;

static void prepare(void)
{
	mpz_inits(a, b, c, NULL);
}

FRAME static void work(int round)
{
	mpz_ui_pow_ui(a, 3, 300 + 170 * round);
	mpz_ui_pow_ui(b, 7, 90 + 60 * round);
	mpz_mul(c, a, b);
	mpz_add_ui(c, c, 12345);
	mpz_tdiv_qr(c, a, c, b);
	mpz_mul_2exp(a, c, 13);
	mpz_sub(a, a, b);
	mpz_gcd(c, a, b);
	mpz_sqrt(c, a);
	mpz_powm_ui(c, c, 5, b);
	sink += mpz_popcount(c) + mpz_fdiv_ui(a, 1000003);
}
#elif defined(WITH_OPENSSL)
#include <openssl/bn.h>
#include <openssl/evp.h>

static EVP_MD *digests[4];
static EVP_CIPHER *ciphers[4];
static BIGNUM *modulus, *number;
static BN_CTX *numbers;

FRAME static void work(int round)
{
	static unsigned char text[1024], out[1100], key[64] = { 1 };
	int size = 128 + 112 * (round % 8);
	EVP_Digest(text, size, out, NULL, digests[round % 4], NULL);
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	EVP_EncryptInit(context, ciphers[round % 4], key, key);
	EVP_EncryptUpdate(context, out, &size, text, size);
	EVP_CIPHER_CTX_free(context);
	if (round % 4 == 3)
		BN_mod_exp_mont_consttime(number, number, BN_value_one(), modulus, numbers, NULL);
}

static void prepare(void)
{
	const char *names[][2] = { { "SHA256", "AES-128-GCM" },
				   { "SHA512", "ChaCha20-Poly1305" },
				   { "SHA1", "AES-256-CBC" },
				   { "MD5", "AES-128-CTR" } };
	modulus = BN_get_rfc2409_prime_1024(NULL);
	BN_dec2bn(&number, "1234567891011121314151617181920");
	numbers = BN_CTX_new();
	for (int i = 0; i < 4; i++) {
		digests[i] = EVP_MD_fetch(NULL, names[i][0], NULL);
		ciphers[i] = EVP_CIPHER_fetch(NULL, names[i][1], NULL);
	}
	for (int i = 0; i < 4; i++)
		work(i);
}
#else
static void prepare(void)
{
}

FRAME static long leaf(long n)
{
	return n * sink + 1;
}

FRAME static long recurse(int n)
{
	return n < 2 ? leaf(n) : recurse(n - 1) * 3 + recurse(n - 2);
}

FRAME static long by_tail_call(long n)
{
	sink++;
	return leaf(n + 1);
}

static long (*volatile pointer)(long) = by_tail_call;

FRAME static long by_indirect_tail_call(long n)
{
	sink += leaf(n);
	return pointer(n);
}

FRAME static long with_switch(int n)
{
	long sum = leaf(n);
	switch (n % 7) {
	case 0:
		return sum + recurse(2);
	case 1:
		sum += by_tail_call(n);
		break;
	case 2:
		return pointer(sum);
	case 3:
		sum ^= sink;
		break;
	case 4:
		sum *= leaf(sum);
		break;
	case 5:
		sink = 5;
		break;
	}
	return sum + n;
}

FRAME static long with_varying_frame(int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *more = alloca(size);
	aligned[0] = more[0] = 1;
	return leaf(size) + aligned[0] + more[0];
}

FRAME static long with_large_frame(int n)
{
	volatile char large[5000];
	large[n] = 1;
	return leaf(n) + large[n];
}

FRAME static long with_many_arguments(int count, ...)
{
	va_list arguments;
	va_start(arguments, count);
	long sum = 0;
	while (count--)
		sum += leaf(va_arg(arguments, int));
	va_end(arguments);
	return sum;
}

FRAME static long with_way_out(long n)
{
	if (leaf(n) == -12345)
		abort();
	return n + sink;
}

static int compare(const void *a, const void *b)
{
	return with_way_out(*(const int *)a) - with_way_out(*(const int *)b);
}

FRAME static void work(int round)
{
	int numbers[] = { 4, round, 9, 1 };
	char text[100];
	sink += recurse(4) + by_indirect_tail_call(round) + with_varying_frame(40 + round);
	for (int i = 0; i < 7; i++)
		sink += with_switch(i);
	sink += with_large_frame(round % 100) + with_many_arguments(9, 1, 2, 3, 4, 5, 6, 7, 8, 9);
	qsort(numbers, 4, sizeof(int), compare);
	sink += snprintf(text, sizeof(text), "%d %s", round, "rounds");
	char *volatile copy = strdup(text);
	free(copy);
}
#endif

int main(int argc, char **argv)
{
	prepare();
#ifndef UNTRACED
	raise(SIGUSR1);
#endif
	for (int round = 0, rounds = atoi(argv[1]); round < rounds; round++)
		work(round);
	_exit(0);
}
