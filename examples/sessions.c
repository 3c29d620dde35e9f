// A server that forgets to free the token of each session that timed out.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OUT_OF_LINE __attribute__((noinline))
#define NR_REQUESTS 40000

struct session {
	char *token;
	char history[4000];
};

static struct session *sessions[2000];

OUT_OF_LINE static size_t parse_request(int number)
{
	char *request = calloc(1, 16384);
	size_t length = (size_t)snprintf(request, 16384, "GET /items/%d", number);
	free(request);
	return length;
}

OUT_OF_LINE static char *make_token(int number)
{
	return memset(malloc(8192), number, 8192);
}

OUT_OF_LINE static struct session *open_session(int number)
{
	struct session *session = calloc(1, sizeof(*session));
	session->token = make_token(number);
	return session;
}

OUT_OF_LINE static void close_session(struct session *session, int has_timed_out)
{
	if (session && !has_timed_out)
		free(session->token);
	free(session);
}

int main(void)
{
	size_t bytes = 0;
	for (int number = 0; number < NR_REQUESTS; number++) {
		struct session **place = &sessions[number % 2000];
		bytes += parse_request(number);
		close_session(*place, number % 4 == 0);
		*place = open_session(number);
		if (number % 200 == 0)
			usleep(10000);
	}
	printf("served %zu bytes\n", bytes);
}
