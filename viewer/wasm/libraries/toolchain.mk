# Debian 12's Emscripten gives the compiler's target and the C library. Its driver is passed over,
# as it takes longer to start than most files take to compile, and viewer/host/ is the runtime.
EMSCRIPTEN := /usr/share/emscripten
WASM_SYSROOT := $(EMSCRIPTEN)/cache/sysroot
WASM_AR := llvm-ar-14
WASM_CC := clang-14 -target wasm32-unknown-emscripten --sysroot=$(WASM_SYSROOT) \
	-Xclang -iwithsysroot/include/compat -mllvm -enable-emscripten-sjlj -mllvm -disable-lsr \
	-mbulk-memory -msign-ext -mnontrapping-fptoint -Werror=implicit-function-declaration \
	-D_GNU_SOURCE -O2
