#include "capture/record/requests.h"

#include <errno.h>
#include <unistd.h>

#include "base/os/file.h"

#define REPLY_PADDING 3

struct requests {
	int channel;
	GRecMutex lock;
	struct reply reply;
	GHashTable *views; // by id
	struct file_opener system_opener;
};

static int open_system(const char *path, void *requests)
{
	return requests_ask(requests, &(struct request){ REQUEST_OPEN_SYSTEM }, path, NULL);
}

struct requests *requests_new(int channel)
{
	struct requests *requests = g_new0(struct requests, 1);
	requests->channel = channel;
	g_rec_mutex_init(&requests->lock);
	requests->views = g_hash_table_new(NULL, NULL);
	requests->system_opener = (struct file_opener){ open_system, requests };
	return requests;
}

void requests_free(struct requests *requests)
{
	g_hash_table_unref(requests->views);
	g_rec_mutex_clear(&requests->lock);
	g_free(requests);
}

int requests_ask(struct requests *requests, struct request *request, const char *path,
		 struct reply **reply)
{
	struct reply *got = &requests->reply;
	bool fits = !path ||
		    g_strlcpy(request->path, path, sizeof(request->path)) < sizeof(request->path);
	int fd = -1;
	g_rec_mutex_lock(&requests->lock);
	if (!fits || !channel_send(requests->channel, request, sizeof(*request), -1) ||
	    !channel_receive(requests->channel, got, sizeof(*got), &fd)) {
		memset(got, 0, REPLY_HEADER_SIZE);
		got->error = fits ? EPIPE : ENAMETOOLONG;
	}
	if (reply) {
		*reply = g_malloc0(sizeof(**reply) + REPLY_PADDING);
		memcpy(*reply, got, REPLY_HEADER_SIZE + got->size);
	}
	// A descriptor for which we have no room is dropped on its way.
	int cause = got->error ? got->error : EMFILE;
	g_rec_mutex_unlock(&requests->lock);
	errno = cause;
	return fd;
}

const struct file_opener *requests_system_opener(struct requests *requests)
{
	return &requests->system_opener;
}

GBytes *requests_read(struct requests *requests, struct request *request, const char *path)
{
	AUTO_CLOSE int fd = requests_ask(requests, request, path, NULL);
	if (fd < 0)
		return NULL;
	GString *text = g_string_new(NULL);
	char part[16 * KIB];
	for (ssize_t size; (size = read(fd, part, sizeof(part))) > 0;)
		g_string_append_len(text, part, size);
	return g_string_free_to_bytes(text);
}

GArray *requests_read_array(struct requests *requests, struct request *request, size_t size)
{
	g_autoptr(GBytes) bytes = requests_read(requests, request, NULL);
	return bytes ? g_array_append_vals(g_array_new(false, false, size),
					   g_bytes_get_data(bytes, NULL),
					   g_bytes_get_size(bytes) / size)
		     : NULL;
}

GBytes *requests_read_system(struct requests *requests, const char *path)
{
	return requests_read(requests, &(struct request){ REQUEST_OPEN_SYSTEM }, path);
}

static int open_named(const char *path, void *user)
{
	const struct held_view *view = user;
	return requests_ask(view->requests,
			    &(struct request){ REQUEST_OPEN_NAMED, .view = view->id }, path, NULL);
}

struct held_view *held_view_new(struct requests *requests, uint32_t id, bool is_guess)
{
	g_rec_mutex_lock(&requests->lock);
	struct held_view *view = g_hash_table_lookup(requests->views, GUINT_TO_POINTER(id));
	if (!view) {
		view = g_new(struct held_view, 1);
		*view = (struct held_view){ { open_named, view }, is_guess, requests, id };
		g_hash_table_insert(requests->views, GUINT_TO_POINTER(id), view);
		requests_ask(requests, &(struct request){ REQUEST_HOLD_VIEW, .view = id }, NULL,
			     NULL);
	}
	view->nr_users++;
	g_rec_mutex_unlock(&requests->lock);
	return view;
}

struct held_view *held_view_ref(struct held_view *view)
{
	return view ? held_view_new(view->requests, view->id, view->is_guess) : NULL;
}

void held_view_unref(struct held_view *view)
{
	if (!view)
		return;
	struct requests *requests = view->requests;
	g_rec_mutex_lock(&requests->lock);
	if (!--view->nr_users) {
		requests_ask(requests, &(struct request){ REQUEST_RELEASE_VIEW, .view = view->id },
			     NULL, NULL);
		g_hash_table_remove(requests->views, GUINT_TO_POINTER(view->id));
		g_free(view);
	}
	g_rec_mutex_unlock(&requests->lock);
}
