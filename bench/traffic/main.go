// Command traffic plays both ends of the benchmark: the mock API and the load generator.
// Each reads its settings as JSON on standard input, which keeps keys out of the process list,
// and reports in lines of JSON.
package main

import (
	"encoding/json"
	"log"
	"os"
)

const (
	proofHeader    = "X-Key-Proof"
	receivedHeader = "X-Received-Bytes"
	gzipHeader     = "X-Gzip-Bytes"
)

func main() {
	log.SetFlags(0)
	switch {
	case len(os.Args) == 2 && os.Args[1] == "api":
		serveAPI(readSettings[apiSettings]())
	case len(os.Args) == 2 && os.Args[1] == "load":
		generateLoad(readSettings[loadSettings]())
	default:
		log.Fatal("usage: traffic api|load < settings.json")
	}
}

func readSettings[T any]() (settings T) {
	check(json.NewDecoder(os.Stdin).Decode(&settings))
	return settings
}

func report(line any) {
	check(json.NewEncoder(os.Stdout).Encode(line))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
