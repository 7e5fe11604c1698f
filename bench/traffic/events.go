package main

import (
	"bufio"
	"fmt"
	"math/rand"
	"net"
	"net/http"
	"time"
)

const (
	eventsPath  = "/v1/events"
	eventFormat = "data: {\"type\":\"delta\",\"text\":\"the next few words of a reply\",\"at\":%d}\n\n"
)

// Thousands of handshakes at once would measure the accept queue.
var opening = make(chan struct{}, 32)

// An eventClient holds one event stream open. Each exchange is one event.
type eventClient struct {
	loadSettings
	route   route
	request message
	events  *bufio.Reader
	sentAt  time.Time
}

func eventClients(settings loadSettings) func() client {
	route := newRoute(settings, "http/1.1")
	request := newMessage(fmt.Sprintf("GET %s HTTP/1.1\r\nHost: %s:%d\r\nAuthorization: Bearer %s\r\nAccept: text/event-stream\r\n\r\n",
		eventsPath, settings.APIHost, settings.APIPort, settings.Bearer), 0)
	return func() client { return &eventClient{loadSettings: settings, route: route, request: request} }
}

func (c *eventClient) exchange() (err error) {
	if c.events == nil {
		if err = c.open(); err != nil {
			return err
		}
	}
	var at int64
	if _, err = fmt.Fscanf(c.events, eventFormat, &at); err != nil {
		c.events = nil
	}
	c.sentAt = time.Unix(0, at)
	return err
}

func (c *eventClient) began() time.Time { return c.sentAt }

func (c *eventClient) open() error {
	opening <- struct{}{}
	defer func() { <-opening }()
	reader := bufio.NewReader(nil)
	conn, err := c.route.open(reader)
	if err != nil {
		return err
	}
	var reply *http.Response
	if err = c.request.send(conn); err == nil {
		if reply, err = http.ReadResponse(reader, nil); err == nil {
			err = c.checkHead(reply, http.StatusOK)
		}
	}
	if err != nil {
		conn.Close()
		return err
	}
	c.events = bufio.NewReaderSize(reply.Body, 256)
	return nil
}

// events gives one event a second, each stream at its own moment.
func events(yield func(string) bool) {
	time.Sleep(time.Duration(rand.Int63n(int64(time.Second))))
	for yield(fmt.Sprintf(eventFormat, time.Now().UnixNano())) {
		time.Sleep(time.Second)
	}
}

func (a *api) sendEvents(conn net.Conn) {
	if _, err := fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n%s: %s\r\n\r\n", proofHeader, a.Proof); err != nil {
		return
	}
	for event := range events {
		if _, err := fmt.Fprintf(conn, "%x\r\n%s\r\n", len(event), event); err != nil {
			return
		}
	}
}
