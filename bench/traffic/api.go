package main

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

type apiSettings struct {
	CertFile, KeyFile string
	Key               string // what a request must carry as its bearer token
	Proof             string // what the reply then carries; unrelated to the key
}

type api struct {
	apiSettings
	authorization string
	http2         handover
	replies       sync.Map // shape to message
}

type shape struct {
	received, reply int
	gzip            bool
}

var unauthorized = newMessage("HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n", 0)

// serveAPI answers any request for ?bytes=N with N bytes of JSON. It replies only after reading
// the whole request body and says how long that was, so an upload cut short cannot count.
func serveAPI(settings apiSettings) {
	certificate, err := tls.LoadX509KeyPair(settings.CertFile, settings.KeyFile)
	check(err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates:                []tls.Certificate{certificate},
		NextProtos:                  []string{"h2", "http/1.1"},
		CurvePreferences:            []tls.CurveID{tls.X25519},
		DynamicRecordSizingDisabled: true,
	})
	check(err)
	report(map[string]int{"port": listener.Addr().(*net.TCPAddr).Port})

	server := &api{apiSettings: settings, authorization: "Bearer " + settings.Key, http2: handover{listener, make(chan *tls.Conn)}}
	go server.serveHTTP2()
	for {
		conn, err := listener.Accept()
		check(err)
		go server.serve(conn.(*tls.Conn))
	}
}

func (a *api) serve(conn *tls.Conn) {
	if conn.Handshake() == nil && conn.ConnectionState().NegotiatedProtocol == "h2" {
		a.http2.conns <- conn
	} else {
		a.serveHTTP1(conn)
	}
}

func (a *api) authorizes(request *http.Request) bool {
	got := request.Header["Authorization"]
	return len(got) == 1 && got[0] == a.authorization
}

func replySize(request *http.Request) int {
	size, _ := strconv.Atoi(request.URL.Query().Get("bytes"))
	return size
}

// serveHTTP1 stands in for http.Server, whose work per request would come out of the load generator's core.
func (a *api) serveHTTP1(conn net.Conn) {
	defer conn.Close()
	reader := bufio.NewReader(conn)
	bodies := new(drain)
	for {
		request, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		received, err := bodies.count(request.Body)
		if err != nil {
			return
		}
		reply := unauthorized
		if a.authorizes(request) {
			if request.Header.Get("Upgrade") == "websocket" {
				a.echoMessages(conn, reader, request)
				return
			}
			if request.URL.Path == eventsPath {
				a.sendEvents(conn)
				return
			}
			reply = a.reply(shape{received, replySize(request), wantsGzip(request)})
		}
		if reply.send(conn) != nil || request.Close {
			return
		}
	}
}

func (a *api) reply(wanted shape) message {
	if built, ok := a.replies.Load(wanted); ok {
		return built.(message)
	}
	head := fmt.Sprintf("HTTP/1.1 200 OK\r\n"+
		"Date: %s\r\n"+
		"Server: mock-api\r\n"+
		"Content-Type: application/json\r\n"+
		"Cache-Control: no-store\r\n"+
		"%s: %s\r\n"+
		"%s: %d\r\n",
		time.Now().UTC().Format(http.TimeFormat), proofHeader, a.Proof, receivedHeader, wanted.received)
	built := newMessage(fmt.Sprintf("%sContent-Length: %d\r\n\r\n", head, wanted.reply), wanted.reply)
	if wanted.gzip {
		built = gzipMessage(head, wanted.reply)
	}
	a.replies.Store(wanted, built)
	return built
}
