// Command floor is the least that the benchmark's work can cost: floor URL CALLS AT_ONCE [FILE].
// It sends plain requests with net/http, and prints the characters received. It keeps nothing, unless it is given a
// file to append each reply to and sync.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

func main() {
	calls, _ := strconv.ParseInt(os.Args[2], 10, 64)
	atOnce, _ := strconv.Atoi(os.Args[3])
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: atOnce}}
	keep := func(string) {}
	if len(os.Args) > 4 {
		keep = appender(os.Args[4])
	}
	var next, received atomic.Int64
	var workers sync.WaitGroup
	for range atOnce {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < calls; i = next.Add(1) - 1 {
				reply := ask(client, os.Args[1], i)
				keep(reply)
				received.Add(int64(len(reply)))
			}
		})
	}
	workers.Wait()
	fmt.Println(received.Load())
}

func appender(path string) func(string) {
	file, err := os.Create(path)
	if err != nil {
		log.Fatal(err)
	}
	return func(reply string) {
		_, err := file.WriteString(reply + "\n")
		if err = errors.Join(err, file.Sync()); err != nil {
			log.Fatal(err)
		}
	}
}

func ask(client *http.Client, url string, item int64) string {
	body := fmt.Sprintf(`{"model":"m","messages":[{"role":"user","content":"item %d"}]}`, item)
	response, err := client.Post(url+"/chat/completions", "application/json", strings.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	var reply struct {
		Choices []struct{ Message struct{ Content string } }
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || len(reply.Choices) == 0 {
		log.Panic("no answer: ", err)
	}
	return reply.Choices[0].Message.Content
}
