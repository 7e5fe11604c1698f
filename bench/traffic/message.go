package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand"
	"strings"
)

const blockBytes = 1 << 20

// A message is a request or reply built once and sent many times.
// Its pieces share memory, so a 1 GiB body costs 3 MiB.
type message [][]byte

// newMessage follows head with a JSON array of bodyBytes, which is a multiple of blockBytes if larger.
func newMessage(head string, bodyBytes int) message {
	if bodyBytes == 0 {
		return message{[]byte(head)}
	}
	if bodyBytes <= blockBytes {
		return message{[]byte(head + "[" + records(bodyBytes-2) + "]")}
	}
	block := records(blockBytes - 2)
	middle := []byte("," + block + " ")
	pieces := message{[]byte(head + "[" + block + " ")}
	for left := bodyBytes - 2*blockBytes; left > 0; left -= blockBytes {
		pieces = append(pieces, middle)
	}
	return append(pieces, []byte(","+block+"]"))
}

func (m message) send(to io.Writer) error {
	for _, piece := range m {
		if _, err := to.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

var words = strings.Fields(`the a of and to in is for with that task review skip build deploy key token
	request branch merge failed passed quickly because service customer invoice 2024 v1.2 user@example.com`)

// records gives size bytes of varied JSON objects. A run of one byte would flatter a proxy that scans bodies.
func records(size int) string {
	random := rand.New(rand.NewSource(1))
	text := bytes.NewBufferString("{}")
	for {
		sentence := make([]string, 4+random.Intn(16))
		for i := range sentence {
			sentence[i] = words[random.Intn(len(words))]
		}
		record := fmt.Sprintf(`,{"id":"msg_%016x","created":%d,"text":"%s"}`,
			random.Uint64(), random.Int31(), strings.Join(sentence, " "))
		if text.Len()+len(record) > size {
			return text.String() + strings.Repeat(" ", size-text.Len())
		}
		text.WriteString(record)
	}
}

// A drain reads bodies to their end in whole TLS records; io.Discard would take half a record at a time.
type drain [32 << 10]byte

func (d *drain) count(body io.Reader) (total int, err error) {
	for err == nil {
		var n int
		n, err = body.Read(d[:])
		total += n
	}
	if err == io.EOF {
		return total, nil
	}
	return total, err
}
