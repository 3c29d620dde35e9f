// Shapes.cross(), which works in C and then calls back. It is declared without jni.h, which comes
// only with a JDK: the JNI's table of functions has a fixed order.
#include <stdint.h>

enum {
	GET_STATIC_METHOD_ID = 113,
	CALL_STATIC_LONG_METHOD = 135
};

typedef void *const *const *environment;

__attribute__((noinline)) static int64_t native_work(int64_t x)
{
	for (int i = 0; i < 3000; i++)
		x = (x * 31 + i) % 1000003;
	return x;
}

int64_t Java_Shapes_cross(environment jni, void *class, int64_t x);

int64_t Java_Shapes_cross(environment jni, void *class, int64_t x)
{
	void *(*find)(environment, void *, const char *, const char *) =
		(*jni)[GET_STATIC_METHOD_ID];
	int64_t (*call)(environment, void *, void *, ...) = (*jni)[CALL_STATIC_LONG_METHOD];
	// The name begins with a character that the JVM spells as two surrogates.
	void *method = find(jni, class, "\355\240\265\355\273\221back", "(J)J");
	return call(jni, class, method, native_work(x)) + 1;
}
