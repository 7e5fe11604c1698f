package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
)

const gzipPath = "/v1/completions"

// Real text has line breaks, quotes, typographic marks and links, and a proxy that undoes escapes pays for each.
// Every replacement has the length of its word.
var escapes = strings.NewReplacer(" failed ", `.\n\nSo `, " review ", ` \"it\" `, " customer", `\u2019s a`, " user@example.com", " x.test/a?b=c%20d")

// gzipMessage is a reply as most JSON APIs send it: text with escapes, compressed, in chunks.
func gzipMessage(head string, bodyBytes int) message {
	var body bytes.Buffer
	writer := gzip.NewWriter(&body)
	_, err := escapes.WriteString(writer, "["+records(bodyBytes-2)+"]")
	check(err)
	check(writer.Close())
	return message{[]byte(fmt.Sprintf("%sContent-Encoding: gzip\r\n%s: %d\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n",
		head, gzipHeader, body.Len(), body.Len(), body.Bytes()))}
}
