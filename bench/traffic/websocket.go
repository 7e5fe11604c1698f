package main

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

// The workload needs one kind of frame: a whole text message of 126 to 65,535 bytes.
const (
	wholeText     = 0x81
	twoByteLength = 126
	masked        = 0x80
)

// A webSocketClient proves the key once, in the handshake, then sends one message at a time and reads its echo.
type webSocketClient struct {
	loadSettings
	route            route
	handshake        message
	sent, echo, read []byte
	conn             net.Conn
	reader           *bufio.Reader
}

func webSocketClients(settings loadSettings) func() client {
	route := newRoute(settings, "http/1.1")
	handshake := newMessage(fmt.Sprintf("GET /v1/realtime HTTP/1.1\r\n"+
		"Host: %s:%d\r\n"+
		"Authorization: Bearer %s\r\n"+
		"User-Agent: %s\r\n"+
		"Connection: Upgrade\r\n"+
		"Upgrade: websocket\r\n"+
		"Sec-WebSocket-Version: 13\r\n"+
		"Sec-WebSocket-Key: %s\r\n\r\n",
		settings.APIHost, settings.APIPort, settings.Bearer, userAgent, base64.StdEncoding.EncodeToString(make([]byte, 16))), 0)
	text := newMessage("", settings.ReplyBytes)[0]
	mask := []byte{0x37, 0xfa, 0x21, 0x3d}
	sent := appendMasked(append(appendFrameHead(nil, masked, len(text)), mask...), text, mask)
	echo := append(appendFrameHead(nil, 0, len(text)), text...)
	return func() client {
		return &webSocketClient{
			loadSettings: settings, route: route, handshake: handshake,
			sent: sent, echo: echo, read: make([]byte, len(echo)), reader: bufio.NewReader(nil),
		}
	}
}

func (c *webSocketClient) exchange() (err error) {
	if c.conn == nil {
		if c.conn, err = c.route.open(c.reader); err != nil {
			return err
		}
		err = c.upgrade()
	}
	if err == nil {
		err = c.roundTrip()
	}
	if err != nil {
		c.conn.Close()
		c.conn = nil
	}
	return err
}

func (c *webSocketClient) upgrade() error {
	if err := c.handshake.send(c.conn); err != nil {
		return err
	}
	reply, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return err
	}
	return c.checkHead(reply, http.StatusSwitchingProtocols)
}

func (c *webSocketClient) roundTrip() error {
	if _, err := c.conn.Write(c.sent); err != nil {
		return err
	}
	if _, err := io.ReadFull(c.reader, c.read); err != nil {
		return err
	}
	if !bytes.Equal(c.read, c.echo) {
		return errors.New("the echo differs from the message")
	}
	return nil
}

// echoMessages accepts the upgrade, and returns at the first frame of any other kind.
func (a *api) echoMessages(conn net.Conn, reader *bufio.Reader, request *http.Request) {
	accept := sha1.Sum([]byte(request.Header.Get("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	_, err := fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\n"+
		"Connection: Upgrade\r\n"+
		"Upgrade: websocket\r\n"+
		"Sec-WebSocket-Accept: %s\r\n"+
		"%s: %s\r\n\r\n",
		base64.StdEncoding.EncodeToString(accept[:]), proofHeader, a.Proof)
	head, payload, echo := make([]byte, 8), make([]byte, 1<<16), []byte(nil)
	for err == nil {
		if _, err = io.ReadFull(reader, head); err != nil || head[0] != wholeText || head[1] != masked|twoByteLength {
			return
		}
		text := payload[:binary.BigEndian.Uint16(head[2:])]
		if _, err = io.ReadFull(reader, text); err != nil {
			return
		}
		echo = appendMasked(appendFrameHead(echo[:0], 0, len(text)), text, head[4:])
		_, err = conn.Write(echo)
	}
}

func appendFrameHead(to []byte, maskBit byte, size int) []byte {
	return binary.BigEndian.AppendUint16(append(to, wholeText, maskBit|twoByteLength), uint16(size))
}

// appendMasked also unmasks.
func appendMasked(to, text, mask []byte) []byte {
	for i, b := range text {
		to = append(to, b^mask[i&3])
	}
	return to
}
