// The container: tar members, their names, the header and the manifest.
#include "archive/container/reader.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	g_autoptr(Input) input = input_open_fd(fd, "input", NULL);
	struct container_summary result;
	if (input)
		container_verify(input, &result, NULL, NULL);
	return 0;
}
