// Spends a fixed CPU time in each of the ways in which Go leaves a goroutine's stack.
package main

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

var sum int

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func repeat(work func()) {
	for end := cpuTime() + 150*time.Millisecond; cpuTime() < end; {
		work()
	}
}

func inlined(x, i int) int {
	return (x*x + i) % 1000003 // the hot line
}

//go:noinline
func leaf(n int) (x int) {
	for i := 0; i < n; i++ {
		x = inlined(x, i)
	}
	return
}

func compute() {
	sum += leaf(500000)
}

func systemStack() {
	frames := make([]uintptr, 16)
	for i := 0; i < 3000; i++ {
		runtime.Callers(0, frames)
	}
}

func vdso() {
	for i := 0; i < 20000; i++ {
		sum += time.Now().Nanosecond()
	}
}

func yield() {
	for i := 0; i < 3000; i++ {
		runtime.Gosched()
	}
}

//go:noinline
func descend(depth int, work func()) {
	var room [40]int
	room[depth%40] = sum
	if depth == 0 {
		work()
	} else {
		descend(depth-1, work)
	}
	sum += room[sum&31]
}

func grow() {
	done := make(chan bool)
	for i := 0; i < 100; i++ {
		go descend(100, func() { done <- true })
		<-done
	}
}

func deep() {
	descend(110, compute)
}

var garbage []*int

func collect() {
	for len(garbage) < 200000 {
		garbage = append(garbage, new(int))
	}
	runtime.GC()
}

//go:noinline
func read(pointer *int) int {
	return *pointer
}

func fault() {
	defer func() {
		_ = recover()
		compute()
	}()
	sum += read(nil)
}

func signal() {
	for i := 0; i < 500; i++ {
		_ = syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGURG)
	}
}

var jobs = map[string]func(){
	"compute": compute, "systemStack": systemStack, "vdso": vdso, "yield": yield, "grow": grow,
	"deep": deep, "collect": collect, "fault": fault, "signal": signal,
}

func main() {
	for _, name := range os.Args[1:] {
		repeat(jobs[name])
	}
}
