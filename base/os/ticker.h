// Calls a function again and again while the program works, to show that it does.
#pragma once

/** @tick may run at any point of the program's work, so it must not allocate or use stdio's files.
 */
void ticker_start(void (*tick)(void), unsigned microseconds);
