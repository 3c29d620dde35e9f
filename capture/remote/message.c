#include "capture/remote/message.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/text.h"

#define HEAD_SIZE 5
#define LONGEST_LINE 4096
#define LONGEST_BEAT 1000 // milliseconds

bool message_send(int fd, enum message_kind kind, const void *data, size_t size)
{
	g_autofree uint8_t *frame = g_malloc(HEAD_SIZE + size);
	frame[0] = kind;
	memcpy(frame + 1, &(uint32_t){ GUINT32_TO_LE(size) }, sizeof(uint32_t));
	if (size)
		memcpy(frame + HEAD_SIZE, data, size);
	return fd_write_all(fd, frame, HEAD_SIZE + size);
}

bool message_send_number(int fd, enum message_kind kind, uint64_t number)
{
	g_autofree char *text = g_strdup_printf("%" PRIu64, number);
	return message_send(fd, kind, text, strlen(text));
}

bool message_numbers(const struct message *message, uint64_t *numbers, unsigned count)
{
	g_autofree char *text = g_strndup(message->data, message->size);
	g_auto(GStrv) words = g_strsplit(text, " ", (int)count);
	for (unsigned i = 0; i < count; i++)
		if (!text_parse_number(words[i], INT64_MAX, &numbers[i]))
			return false;
	return true;
}

int message_beat_interval(int timeout)
{
	return CLAMP(timeout / 4, 1, LONGEST_BEAT);
}

void inbox_add(struct inbox *inbox, const void *data, size_t size)
{
	if (!inbox->bytes)
		inbox->bytes = g_byte_array_new();
	if (inbox->taken)
		g_byte_array_remove_range(inbox->bytes, 0, inbox->taken);
	inbox->taken = 0;
	g_byte_array_append(inbox->bytes, data, size);
}

bool inbox_fill(struct inbox *inbox, int fd)
{
	char data[64 * 1024];
	ssize_t size = TEMP_FAILURE_RETRY(read(fd, data, sizeof(data)));
	if (size > 0)
		inbox_add(inbox, data, size);
	return size > 0;
}

static size_t waiting(const struct inbox *inbox)
{
	return inbox->bytes ? inbox->bytes->len - inbox->taken : 0;
}

bool inbox_take_message(struct inbox *inbox, struct message *message)
{
	if (waiting(inbox) < HEAD_SIZE)
		return false;
	const uint8_t *head = inbox->bytes->data + inbox->taken;
	uint32_t size;
	memcpy(&size, head + 1, sizeof(size));
	size = GUINT32_FROM_LE(size);
	inbox->is_garbled = head[0] >= NR_MESSAGE_KINDS || size > MESSAGE_MOST_SIZE;
	if (inbox->is_garbled || waiting(inbox) < HEAD_SIZE + size)
		return false;
	*message = (struct message){ head[0], (const char *)head + HEAD_SIZE, size };
	inbox->taken += HEAD_SIZE + size;
	return true;
}

char *inbox_take_line(struct inbox *inbox)
{
	size_t most = MIN(waiting(inbox), LONGEST_LINE);
	if (!most)
		return NULL;
	const char *start = (const char *)inbox->bytes->data + inbox->taken;
	const char *end = memchr(start, '\n', most);
	if (!end && most < LONGEST_LINE)
		return NULL;
	size_t length = end ? (size_t)(end - start) : most;
	inbox->taken += length + !!end;
	return g_strndup(start, length);
}

void inbox_clear(struct inbox *inbox)
{
	g_clear_pointer(&inbox->bytes, g_byte_array_unref);
}
