// The segment codec, behind the checksum that would turn every mutation away.
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(ChunkDecoder) decoder = chunk_decoder_new(profile);
	// What came before a fault stays in the profile, and has to be as sound as the rest.
	chunk_decode(decoder, data, size, NULL);
	exercise_profile(profile);
	return 0;
}
