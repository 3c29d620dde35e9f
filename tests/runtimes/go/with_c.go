// More jobs for plain.go: calls to C, and back.
package main

// void spin(void);
// void spin_without_frame_pointer(void);
// void call_back(void);
// void call_back_from_thread(void);
import "C"

//export inGo
func inGo() {
	compute()
}

func toC()        { C.spin() }
func toBareC()    { C.spin_without_frame_pointer() }
func andBack()    { C.call_back() }
func fromThread() { C.call_back_from_thread() }

func init() {
	jobs["toC"], jobs["toBareC"] = toC, toBareC
	jobs["andBack"], jobs["fromThread"] = andBack, fromThread
}
