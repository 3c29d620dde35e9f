// An HTTP server on a socket of its own, and clients that keep it busy.
package main

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
)

const socket = "server.socket"

func serve(out http.ResponseWriter, request *http.Request) {
	sums := map[int][32]byte{}
	for i := 0; i < 20; i++ {
		sums[i] = sha256.Sum256(make([]byte, 100*i))
	}
	packed := gzip.NewWriter(out)
	json.NewEncoder(packed).Encode(sums)
	packed.Close()
}

func main() {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		log.Fatal(err)
	}
	defer listener.Close()
	go http.Serve(listener, http.HandlerFunc(serve))

	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }
	client := http.Client{Transport: &http.Transport{DialContext: dial}}
	var clients sync.WaitGroup
	for i := 0; i < 4; i++ {
		clients.Add(1)
		go func() {
			defer clients.Done()
			for j := 0; j < 600; j++ {
				response, err := client.Get("http://server/")
				if err != nil {
					log.Fatal(err)
				}
				io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		}()
	}
	clients.Wait()
}
