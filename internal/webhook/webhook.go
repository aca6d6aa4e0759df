// Package webhook sends audited news to the addresses that administrators have set.
package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cfgnode/configcenter/internal/center"
	"github.com/cfgnode/configcenter/internal/model"
)

const (
	requestTimeout = 10 * time.Second
	// Pauses between attempts double from firstPause to longestPause. An event is given up after patience.
	firstPause   = time.Second
	longestPause = 5 * time.Minute
	patience     = 24 * time.Hour
)

var client = &http.Client{
	Timeout: requestTimeout,
	// Only the address that an administrator chose is ever called.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// backoff is how one webhook's next event has fared.
type backoff struct {
	event int64
	url   string
	pause time.Duration
	next  time.Time
}

// Run delivers each webhook's events in order, at least once, until ctx ends. It is the publisher's.
func Run(ctx context.Context, door center.Publishing, log *slog.Logger) {
	changed, unsubscribe := door.SubscribeToState()
	defer unsubscribe()
	var attempts sync.WaitGroup
	defer attempts.Wait()
	skip, backoffs, busy := map[string]int64{}, map[string]backoff{}, map[string]bool{}
	done := make(chan string)
	for {
		calls, err := door.WebhookCalls(ctx, skip)
		if err != nil && ctx.Err() == nil {
			log.Error("could not list the webhooks' events", "error", err)
		}
		for _, call := range calls {
			state := backoffs[call.Name]
			if state.event != call.Event.ID || state.url != call.URL {
				state = backoff{event: call.Event.ID, url: call.URL, pause: firstPause}
			}
			if busy[call.Name] || time.Now().Before(state.next) {
				continue
			}
			state.next, state.pause = time.Now().Add(state.pause), min(2*state.pause, longestPause)
			backoffs[call.Name], busy[call.Name] = state, true
			attempts.Go(func() {
				attempt(ctx, door, call, log)
				select {
				case done <- call.Name:
				case <-ctx.Done():
				}
			})
		}
		var retry <-chan time.Time
		if err != nil || len(calls) > 0 {
			retry = time.After(firstPause)
		}
		select {
		case <-ctx.Done():
			return
		case name := <-done:
			delete(busy, name)
		case <-changed:
		case <-retry:
		}
	}
}

func attempt(ctx context.Context, door center.Publishing, call center.WebhookCall, log *slog.Logger) {
	failure := send(ctx, call)
	giveUp := time.Since(call.Event.Time) > patience
	// A failure is journaled when it starts and when it is final, not for every attempt between.
	if ctx.Err() != nil || failure != nil && call.Error != "" && !giveUp {
		return
	}
	if err := door.NoteWebhookCall(ctx, call, failure, giveUp); err != nil && ctx.Err() == nil {
		log.Error("could not record a webhook's call", "webhook", call.Name, "error", err)
	}
}

// Payload is the JSON body of a request.
type Payload struct {
	// ID is the audit record's. It is the same in every attempt.
	ID      int64       `json:"id"`
	Topic   model.Topic `json:"topic"`
	Action  string      `json:"action"`
	App     model.AppID `json:"app"`
	Subject string      `json:"subject"`
	Actor   string      `json:"actor"`
	Message string      `json:"message"`
	Time    time.Time   `json:"time"`
	// Text is one line for chat services.
	Text string `json:"text"`
}

// chatEscaper keeps a message from becoming a link or a mention in a chat service.
var chatEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// send signs as the Standard Webhooks specification says.
func send(ctx context.Context, call center.WebhookCall) error {
	event := call.Event
	text := fmt.Sprintf("%s: %s %s by %s. %s", event.App, event.Action, event.Subject, event.Actor, event.Message)
	body := model.Encode(Payload{
		ID: event.ID, Topic: model.TopicOf[event.Action], Action: event.Action, App: event.App, Subject: event.Subject,
		Actor: event.Actor, Message: event.Message, Time: event.Time, Text: chatEscaper.Replace(strings.TrimSpace(text)),
	})
	id, timestamp := strconv.FormatInt(event.ID, 10), strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, call.Key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, call.URL, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", id)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %d", response.StatusCode)
	}
	return nil
}

// withoutURL drops the address from an error, as it often holds a token.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
