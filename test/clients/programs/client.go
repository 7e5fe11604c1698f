package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
)

func main() {
	request, err := http.NewRequest("GET", os.Getenv("API_URL"), nil)
	check(err)
	request.Header.Set("Authorization", "Bearer "+os.Getenv("ACME_API_KEY"))
	reply, err := http.DefaultClient.Do(request)
	check(err)
	body, err := io.ReadAll(reply.Body)
	check(err)
	fmt.Println(reply.Header, string(body))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
