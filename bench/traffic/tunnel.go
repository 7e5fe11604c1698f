package main

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
)

const userAgent = "acme-sdk/4.52.0 (linux; x64)"

// A route opens TLS connections to the API, through a proxy if there is one.
type route struct {
	address string
	connect message // nil without a forward proxy
	tls     *tls.Config
}

func newRoute(settings loadSettings, protocol string) route {
	config := &tls.Config{
		ServerName: settings.APIHost,
		NextProtos: []string{protocol},
		// One key exchange for all, whichever OpenSSL a contender has. No session is ever resumed.
		CurvePreferences:            []tls.CurveID{tls.X25519},
		DynamicRecordSizingDisabled: true,
		InsecureSkipVerify:          true, // VerifyConnection does it
		VerifyConnection:            verifyEachLeafOnce(settings.APIHost, settings.CAFile),
	}
	if settings.ProxyURL == "" {
		return route{address: fmt.Sprintf("127.0.0.1:%d", settings.APIPort), tls: config}
	}
	proxy, err := url.Parse(settings.ProxyURL)
	check(err)
	if proxy.Scheme == "https" {
		return route{address: proxy.Host, tls: config}
	}
	password, _ := proxy.User.Password()
	head := fmt.Sprintf("CONNECT %[1]s:%[2]d HTTP/1.1\r\nHost: %[1]s:%[2]d\r\nProxy-Authorization: Basic %[3]s\r\n\r\n",
		settings.APIHost, settings.APIPort, base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	return route{address: proxy.Host, connect: newMessage(head, 0), tls: config}
}

// open reads through reader, which the caller keeps from one tunnel to the next.
func (r route) open(reader *bufio.Reader) (net.Conn, error) {
	conn, err := net.Dial("tcp", r.address)
	if err != nil {
		return nil, err
	}
	if r.connect != nil {
		reader.Reset(conn)
		if err := r.askForTunnel(conn, reader); err != nil {
			conn.Close()
			return nil, err
		}
	}
	secured := tls.Client(conn, r.tls)
	reader.Reset(secured)
	return secured, nil
}

func (r route) askForTunnel(conn net.Conn, reader *bufio.Reader) error {
	if err := r.connect.send(conn); err != nil {
		return err
	}
	reply, err := http.ReadResponse(reader, nil)
	if err == nil && reply.StatusCode != http.StatusOK {
		return fmt.Errorf("CONNECT got %s", reply.Status)
	}
	return err
}

// Checking the same chain on every handshake would make a new tunnel cost the generator as much as the proxy.
func verifyEachLeafOnce(host, caFile string) func(tls.ConnectionState) error {
	pem, err := os.ReadFile(caFile)
	check(err)
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		log.Fatalf("no certificate in %s", caFile)
	}
	var verified atomic.Pointer[x509.Certificate]
	return func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0]
		if known := verified.Load(); known != nil && bytes.Equal(known.Raw, leaf.Raw) {
			return nil
		}
		intermediates := x509.NewCertPool()
		for _, certificate := range state.PeerCertificates[1:] {
			intermediates.AddCert(certificate)
		}
		_, err := leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: intermediates})
		if err == nil {
			verified.Store(leaf)
		}
		return err
	}
}
