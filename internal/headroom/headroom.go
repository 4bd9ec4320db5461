// Package headroom gives the Go runtime room up front, where it would find it in many costly steps.
package headroom

import "runtime"

// ballast counts as live but is never touched, so it takes no memory itself.
var ballast []byte

// Reserve lets the heap grow by a further 32 MiB between collections.
//
// Go collects whenever the heap has doubled, and has no setting for a least
// size. A server that holds a few megabytes would collect dozens of times a
// second, and a higher GOGC would multiply a large heap too.
func Reserve() {
	if ballast == nil {
		ballast = make([]byte, 32<<20)
	}
}

// Stack grows a new goroutine's stack to the 32 KiB that a query and a fold need. Each
// doubling moves every frame, which is quick now and a twentieth of a call later.
//
//go:noinline
func Stack() {
	var room [20 << 10]byte
	runtime.KeepAlive(&room)
}
