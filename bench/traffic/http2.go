package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
)

// protocolHeader is how the client learns that the second leg was HTTP/2 as well.
const protocolHeader = "X-Api-Protocol"

// An http2Client makes one request at a time, on a tunnel that it shares.
type http2Client struct {
	loadSettings
	tunnel  *http.Transport
	request *http.Request
	bodies  drain
}

func http2Clients(settings loadSettings) func() client {
	route := newRoute(settings, "h2")
	tunnels := make([]*http.Transport, settings.Tunnels)
	for i := range tunnels {
		tunnels[i] = &http.Transport{
			ForceAttemptHTTP2: true,
			MaxConnsPerHost:   1,
			DialTLSContext: func(context.Context, string, string) (net.Conn, error) {
				return route.open(bufio.NewReader(nil))
			},
		}
	}
	var clients atomic.Int64
	return func() client {
		tunnel := tunnels[int(clients.Add(1))%len(tunnels)]
		return &http2Client{loadSettings: settings, tunnel: tunnel, request: http2Request(settings)}
	}
}

func http2Request(settings loadSettings) *http.Request {
	url := fmt.Sprintf("https://%s:%d/v1/messages?bytes=%d", settings.APIHost, settings.APIPort, settings.ReplyBytes)
	request, err := http.NewRequest("GET", url, nil)
	check(err)
	request.Header = http.Header{
		"Authorization":     {"Bearer " + settings.Bearer},
		"User-Agent":        {userAgent},
		"Accept":            {"application/json"},
		"Accept-Encoding":   {"gzip, deflate"},
		"Acme-Version":      {"2024-06-01"},
		"X-Sdk-Retry-Count": {"0"},
	}
	return request
}

func (c *http2Client) exchange() error {
	reply, err := c.tunnel.RoundTrip(c.request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	replyBytes, err := c.bodies.count(reply.Body)
	if err == nil {
		err = c.checkProof(reply, replyBytes)
	}
	if err == nil && (reply.ProtoMajor != 2 || reply.Header.Get(protocolHeader) != "h2") {
		return errors.New("one leg was not HTTP/2")
	}
	return err
}

// A handover is a listener for connections that have already chosen HTTP/2.
type handover struct {
	net.Listener
	conns chan *tls.Conn
}

func (h handover) Accept() (net.Conn, error) { return <-h.conns, nil }

// serveHTTP2 answers as serveHTTP1 does, since a proxy may choose HTTP/2 whatever its client speaks.
func (a *api) serveHTTP2() {
	var bodies sync.Map // shape to message
	drains := sync.Pool{New: func() any { return new(drain) }}
	log.Fatal(http.Serve(a.http2, http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		buffer := drains.Get().(*drain)
		received, err := buffer.count(request.Body)
		drains.Put(buffer)
		if err != nil || !a.authorizes(request) {
			reply.WriteHeader(http.StatusUnauthorized)
			return
		}
		headers := reply.Header()
		headers.Set(proofHeader, a.Proof)
		if request.URL.Path == eventsPath {
			sendHTTP2Events(reply)
			return
		}
		wanted := shape{reply: replySize(request), gzip: wantsGzip(request)}
		body, ok := bodies.Load(wanted)
		if !ok {
			body = newMessage("", wanted.reply)
			if wanted.gzip {
				body = message{gzipBody(wanted.reply)}
			}
			bodies.Store(wanted, body)
		}
		if wanted.gzip {
			headers.Set("Content-Encoding", "gzip")
			headers.Set(gzipHeader, strconv.Itoa(len(body.(message)[0])))
		} else {
			headers.Set("Content-Length", strconv.Itoa(wanted.reply))
		}
		headers.Set("Server", "mock-api")
		headers.Set("Content-Type", "application/json")
		headers.Set("Cache-Control", "no-store")
		headers.Set(receivedHeader, strconv.Itoa(received))
		headers.Set(protocolHeader, "h2")
		// A reply cut short is for the client to notice.
		_ = body.(message).send(reply)
	})))
}

func sendHTTP2Events(reply http.ResponseWriter) {
	reply.Header().Set("Content-Type", "text/event-stream")
	control := http.NewResponseController(reply)
	if control.Flush() != nil {
		return
	}
	for event := range events {
		if _, err := io.WriteString(reply, event); err != nil || control.Flush() != nil {
			return
		}
	}
}
