package main

var sink int

type square struct{ side int }

func (s *square) area() int {
	sink += s.side
	return s.side * sink
}

// Its symbol ends like that of a C function's cold part.
//
//go:noinline
func cold(s *square) int {
	return s.area() * s.area()
}

func main() {
	sink = cold(&square{sink})
}
