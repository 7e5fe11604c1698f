package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
)

const gzipPath = "/v1/completions"

// Real text has line breaks, quotes, typographic marks and links, and a proxy that undoes escapes pays for each.
// Every replacement has the length of its word.
var escapes = strings.NewReplacer(" failed ", `.\n\nSo `, " review ", ` \"it\" `, " customer", `\u2019s a`, " user@example.com", " x.test/a?b=c%20d")

func wantsGzip(request *http.Request) bool {
	return request.URL.Path == gzipPath && strings.Contains(request.Header.Get("Accept-Encoding"), "gzip")
}

func gzipBody(bodyBytes int) []byte {
	var body bytes.Buffer
	writer := gzip.NewWriter(&body)
	_, err := escapes.WriteString(writer, "["+records(bodyBytes-2)+"]")
	check(err)
	check(writer.Close())
	return body.Bytes()
}

// gzipMessage is a reply as most JSON APIs send it: text with escapes, compressed, in chunks.
func gzipMessage(head string, bodyBytes int) message {
	body := gzipBody(bodyBytes)
	return message{[]byte(fmt.Sprintf("%sContent-Encoding: gzip\r\n%s: %d\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n",
		head, gzipHeader, len(body), len(body), body))}
}
