// Command floor is the least that the benchmark's work can cost: floor URL CALLS AT_ONCE.
// It sends plain requests with net/http, keeps nothing, and prints the characters received.
package main

import (
	"encoding/json"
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
	var next, received atomic.Int64
	var workers sync.WaitGroup
	for range atOnce {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < calls; i = next.Add(1) - 1 {
				received.Add(int64(len(ask(client, os.Args[1], i))))
			}
		})
	}
	workers.Wait()
	fmt.Println(received.Load())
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
