package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
)

// An http1Client makes one request at a time on one tunnel.
type http1Client struct {
	loadSettings
	route   route
	request message
	conn    net.Conn
	reader  *bufio.Reader
	bodies  drain
}

func http1Clients(settings loadSettings) func() client {
	route, request := newRoute(settings, "http/1.1"), http1Request(settings)
	return func() client {
		return &http1Client{loadSettings: settings, route: route, request: request, reader: bufio.NewReader(nil)}
	}
}

func http1Request(settings loadSettings) message {
	method, bodyHeaders := "GET", ""
	if settings.RequestBytes > 0 {
		method = "POST"
		bodyHeaders = fmt.Sprintf("Content-Type: application/json\r\nContent-Length: %d\r\n", settings.RequestBytes)
	}
	path := "/v1/messages"
	if settings.Gzip {
		path = gzipPath
	}
	head := fmt.Sprintf("%s %s?bytes=%d HTTP/1.1\r\n"+
		"Host: %s:%d\r\n"+
		"Authorization: Bearer %s\r\n"+
		"User-Agent: %s\r\n"+
		"Accept: application/json\r\n"+
		"Accept-Encoding: gzip, deflate\r\n"+
		"Connection: keep-alive\r\n"+
		"Acme-Version: 2024-06-01\r\n"+
		"X-Sdk-Retry-Count: 0\r\n"+
		"%s\r\n",
		method, path, settings.ReplyBytes, settings.APIHost, settings.APIPort, settings.Bearer, userAgent, bodyHeaders)
	return newMessage(head, settings.RequestBytes)
}

func (c *http1Client) exchange() (err error) {
	if c.conn == nil {
		if c.conn, err = c.route.open(c.reader); err != nil {
			return err
		}
	}
	reply, err := c.roundTrip()
	if err != nil || reply.Close || c.TunnelPerRequest {
		c.conn.Close()
		c.conn = nil
	}
	return err
}

func (c *http1Client) roundTrip() (*http.Response, error) {
	if err := c.request.send(c.conn); err != nil {
		return nil, err
	}
	reply, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return nil, err
	}
	replyBytes, err := c.bodies.count(reply.Body)
	if err != nil {
		return nil, err
	}
	return reply, c.checkProof(reply, replyBytes)
}

// checkProof passes a reply only if the key and the whole request reached the API, and the whole reply came back.
func (s *loadSettings) checkProof(reply *http.Response, replyBytes int) error {
	if err := s.checkHead(reply, http.StatusOK); err != nil {
		return err
	}
	// A proxy may pass a compressed reply on as it is, or decoded.
	whole := s.ReplyBytes
	if reply.Header.Get("Content-Encoding") == "gzip" {
		whole, _ = strconv.Atoi(reply.Header.Get(gzipHeader))
	}
	switch received := reply.Header.Get(receivedHeader); {
	case received != strconv.Itoa(s.RequestBytes):
		return fmt.Errorf("the API received %s of %d bytes", received, s.RequestBytes)
	case s.Gzip && reply.Header.Get(gzipHeader) == "":
		return errors.New("the API was not offered gzip")
	case replyBytes != whole:
		return fmt.Errorf("the reply had %d of %d bytes", replyBytes, whole)
	}
	return nil
}

func (s *loadSettings) checkHead(reply *http.Response, status int) error {
	switch {
	case reply.StatusCode != status:
		if code := reply.Header.Get("X-Standin-Error"); code != "" {
			return fmt.Errorf("status %d (%s)", reply.StatusCode, code)
		}
		return fmt.Errorf("status %d", reply.StatusCode)
	case reply.Header.Get(proofHeader) != s.Proof:
		return errors.New("no proof that the key arrived")
	}
	return nil
}
