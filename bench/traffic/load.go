package main

import (
	"log"
	"sort"
	"sync"
	"time"
)

type loadSettings struct {
	APIHost                         string
	APIPort                         int
	ProxyURL, CAFile, Bearer, Proof string

	Protocol                 string
	Tunnels                  int
	Streams                  int // clients on each tunnel
	TunnelPerRequest         bool
	RequestBytes, ReplyBytes int
	Gzip                     bool
	Once                     bool // one exchange per tunnel, with Seconds as the time allowed

	LeadInSeconds, Seconds float64
}

// A client makes one exchange with the API at a time. No error means the reply proved that the key arrived.
type client interface{ exchange() error }

// A listener waits for the API to speak, so its delay counts from when the API did.
type listener interface{ began() time.Time }

var protocols = map[string]func(loadSettings) func() client{
	"http1":     http1Clients,
	"http2":     http2Clients,
	"websocket": webSocketClients,
	"events":    eventClients,
}

type result struct {
	Seconds      float64 `json:"seconds"`
	Proven       int     `json:"proven"`
	Failed       int     `json:"failed"`
	FirstFailure string  `json:"firstFailure,omitempty"`
	MedianMicros float64 `json:"medianMicros"`
	P99Micros    float64 `json:"p99Micros"`
}

// A tally counts proven exchanges that end between its opening and its closing, and failures at any time.
type tally struct {
	sync.Mutex
	opened    time.Time
	latencies []time.Duration
	result    result
}

// generateLoad reports twice: as the measured window opens, and with the result as it closes.
func generateLoad(settings loadSettings) {
	clients, ok := protocols[settings.Protocol]
	if !ok {
		log.Fatalf("unknown protocol %q", settings.Protocol)
	}
	newClient := clients(settings)
	counts := new(tally)
	closing := make(chan struct{})
	concurrent := settings.Tunnels * settings.Streams
	started, finished := make(chan struct{}, concurrent), make(chan struct{}, concurrent)

	if settings.Once {
		counts.open()
	}
	for i := 0; i < concurrent; i++ {
		go func() {
			drive(newClient(), counts, settings.Once, started, closing)
			finished <- struct{}{}
		}()
	}
	if settings.Once {
		await(finished, concurrent, duration(settings.Seconds))
		report(counts.close())
		return
	}
	await(started, concurrent, time.Minute)
	time.Sleep(duration(settings.LeadInSeconds))
	counts.open()
	time.Sleep(duration(settings.Seconds))
	close(closing)
	report(counts.close())
	// Hanging up in mid-request would cost the proxy its upstream connections before the next round.
	await(finished, concurrent, 2*time.Second)
}

func drive(c client, counts *tally, once bool, started chan<- struct{}, closing <-chan struct{}) {
	for first := true; ; first = false {
		began := time.Now()
		err := c.exchange()
		if l, ok := c.(listener); ok {
			began = l.began()
		}
		counts.add(time.Since(began), err)
		if first {
			started <- struct{}{}
		}
		select {
		case <-closing:
			return
		default:
			if once {
				return
			}
		}
	}
}

func await(finished <-chan struct{}, clients int, limit time.Duration) {
	timeout := time.After(limit)
	for ; clients > 0; clients-- {
		select {
		case <-finished:
		case <-timeout:
			return
		}
	}
}

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second))
}

func (t *tally) open() {
	t.Lock()
	defer t.Unlock()
	report(map[string]bool{"measuring": true})
	t.opened = time.Now()
}

func (t *tally) add(latency time.Duration, err error) {
	t.Lock()
	defer t.Unlock()
	if err != nil {
		if t.result.Failed++; t.result.Failed == 1 {
			t.result.FirstFailure = err.Error()
		}
	} else if !t.opened.IsZero() {
		t.latencies = append(t.latencies, latency)
	}
}

func (t *tally) close() result {
	t.Lock()
	defer t.Unlock()
	t.result.Seconds = time.Since(t.opened).Seconds()
	t.result.Proven = len(t.latencies)
	if sorted := t.latencies; len(sorted) > 0 {
		sort.Slice(sorted, func(i, j int) bool { return sorted[i] < sorted[j] })
		t.result.MedianMicros = sorted[len(sorted)/2].Seconds() * 1e6
		t.result.P99Micros = sorted[len(sorted)*99/100].Seconds() * 1e6
	}
	return t.result
}
