// Command freeport prints a loopback port that nothing listens on.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"strconv"
)

func main() {
	// These ports lie below those that systems give to outgoing connections,
	// one of which could otherwise take a server's port while it restarts.
	const first, count = 20000, 12000
	var err error
	for range 100 {
		port := strconv.Itoa(first + rand.IntN(count))
		var listener net.Listener
		listener, err = net.Listen("tcp", "127.0.0.1:"+port)
		if err == nil {
			listener.Close()
			fmt.Println(port)
			return
		}
	}
	log.Fatal(err)
}
